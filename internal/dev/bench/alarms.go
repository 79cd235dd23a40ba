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

// report runs a scanner on a file, and decodes what it prints. The status 1 only says that it found something.
func report[T any](b *bench, file string, args ...string) (decoded T) {
	out := filepath.Join(b.dir, "report.json")
	b.once(contender{stdin: file, args: append([]string{"sh", "-c", `"$@" >"$0" || [ $? = 1 ]`, out}, args...)})
	check(json.Unmarshal(must(os.ReadFile(out)), &decoded))
	return decoded
}

func (b *bench) alarms() {
	size := b.scaled(15 * megabyte)
	npm := filepath.Dir(filepath.Dir(must(filepath.EvalSymlinks(must(exec.LookPath("npm"))))))
	goSource := func(dir string) string { return filepath.Join(goRoot(), "src", dir) }
	table("False alarms", fmt.Sprintf("Findings, and findings per MB, in up to %d MB of published files that hold no live secret, without tests and their data. "+
		"Samples of keys in comments count too. The text comes on stdin, so that no scanner skips a file by its name. Must be no more than the better peer's.", size/megabyte),
		"Input", "MB", "Fumehood", "betterleaks", "gitleaks", "Verdict")
	for _, input := range []struct {
		name string
		text []byte
	}{
		{"Go: the standard library", joined(size, `\.go$`, goSource("net"), goSource("crypto"), goSource("cmd/go"), goSource("syscall"))},
		{"Python: the standard library", joined(size, `\.py$`, must(filepath.Glob("/usr/lib/python3.*"))...)},
		{"JavaScript: npm", joined(size, `\.[cm]?js$`, npm)},
		{"C: the system's headers", joined(size, `\.h$`, "/usr/include")},
		{"Lock files of Go and npm", joined(size, `/(?:go\.sum|package-lock\.json|yarn\.lock)$`, goSource(""), os.Getenv("GOMODCACHE"))},
	} {
		file, megabytes := b.write("input", input.text), float64(len(input.text))/megabyte
		peer := func(name string) int {
			return len(report[[]struct{}](b, file, name, "stdin", "--no-banner", "--max-decode-depth", "2", "--report-format", "json", "--report-path", "-"))
		}
		counts := []int{len(report[struct{ Findings []struct{} }](b, file, "fumehood", "scan", "--format", "json").Findings), peer("betterleaks"), peer("gitleaks")}
		cells := []string{input.name, fmt.Sprintf("%.1f", megabytes)}
		for _, n := range counts {
			cells = append(cells, fmt.Sprintf("%d (%.2f)", n, float64(n)/megabytes))
		}
		row(append(cells, verdict(counts[0] <= min(counts[1], counts[2]), false))...)
	}
}
