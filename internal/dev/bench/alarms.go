//go:build linux

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// withTestKeys matches the files that hold keys on purpose: tests, their data,
// and the scanners' own rules.
var withTestKeys = regexp.MustCompile(`(?i)[/_.](?:tests?|testdata|fixtures?)[/_.]|leaks`)

// joined returns the files under roots whose names match, up to size bytes.
func joined(size int, names string, roots ...string) (text []byte) {
	wanted := regexp.MustCompile(names)
	for _, root := range roots {
		check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || len(text) >= size {
				return cmp.Or(err, fs.SkipAll)
			}
			if entry.Type().IsRegular() && wanted.MatchString(path) && !withTestKeys.MatchString(strings.TrimPrefix(path, root)) {
				text = append(append(text, must(os.ReadFile(path))...), '\n')
			}
			return nil
		}))
	}
	if len(text) == 0 {
		check(fmt.Errorf("no file under %v matches %s", roots, names))
	}
	return text
}

// findings counts what a scanner reports in a file.
func (b *bench) findings(args ...string) int {
	report := filepath.Join(b.dir, "report.json")
	b.once(contender{stdin: filepath.Join(b.dir, "input"), args: append([]string{"sh", "-c", `"$@" >"$0" || [ $? = 1 ]`, report}, args...)})
	var list []json.RawMessage
	check(json.Unmarshal(must(os.ReadFile(report)), &list))
	return len(list)
}

func (b *bench) alarms() {
	size := b.scaled(15 * megabyte)
	npm := filepath.Dir(filepath.Dir(must(filepath.EvalSymlinks(must(exec.LookPath("npm"))))))
	table("False alarms", fmt.Sprintf("Findings, and findings per MB, in up to %d MB of published files that hold no live secret, without tests and their data. "+
		"Samples of keys in comments count too. The text comes on stdin, so that no scanner skips a file by its name. Must be no more than the better peer's.", size/megabyte),
		"Input", "MB", "Fumehood", "betterleaks", "gitleaks", "Verdict")
	for _, input := range []struct {
		name string
		text []byte
	}{
		{"Go: the standard library", joined(size, `\.go$`, filepath.Join(goRoot(), "src", "net"), filepath.Join(goRoot(), "src", "crypto"), filepath.Join(goRoot(), "src", "cmd", "go"), filepath.Join(goRoot(), "src", "syscall"))},
		{"Python: the standard library", joined(size, `\.py$`, must(filepath.Glob("/usr/lib/python3.*"))...)},
		{"JavaScript: npm", joined(size, `\.[cm]?js$`, npm)},
		{"C: the system's headers", joined(size, `\.h$`, "/usr/include")},
		{"Lock files of Go and npm", joined(size, `/(?:go\.sum|package-lock\.json|yarn\.lock)$`, filepath.Join(goRoot(), "src"), os.Getenv("GOMODCACHE"))},
	} {
		file, megabytes := b.write("input", input.text), float64(len(input.text))/megabyte
		peer := func(name string) int {
			return b.findings(name, "stdin", "--no-banner", "--max-decode-depth", "2", "--report-format", "json", "--report-path", "-")
		}
		counts := []int{b.findings("fumehood", "scan", "--format", "json", file), peer("betterleaks"), peer("gitleaks")}
		cells := []string{input.name, fmt.Sprintf("%.1f", megabytes)}
		for _, n := range counts {
			cells = append(cells, fmt.Sprintf("%d (%.2f)", n, float64(n)/megabytes))
		}
		row(append(cells, verdict(counts[0] <= min(counts[1], counts[2]), false))...)
	}
}
