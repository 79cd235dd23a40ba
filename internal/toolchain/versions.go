package toolchain

import (
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/trust"
)

// A manager looks for a version file in the working directory and in each one
// above it. The sandbox lacks those that are untracked or lie above the
// checkout, so their versions go into files above the workspace.

const maxVersionFile = 256 << 10

// languageFiles are the version files of one language that asdf and mise can read too.
var languageFiles = []string{".python-version", ".ruby-version", ".node-version", ".nvmrc", ".go-version", ".java-version"}

func upFrom(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

// read returns a regular file's text, or "". It follows no link in the checkout.
func (s *Set) read(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || !filepath.IsAbs(path) {
		return ""
	}
	file, err := s.host.Boundary.Locate(path).Open()
	if err != nil {
		return ""
	}
	defer file.Close()
	data, err := textfile.ReadAll(file, maxVersionFile)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		s.notef("the versions in %s do not apply in the sandbox: %v", path, err)
	}
	return string(data)
}

// nameInCheckout returns the slash-separated name of a clean path in the checkout.
func (s *Set) nameInCheckout(path string) (string, bool) {
	name, _ := filepath.Rel(s.tree.Root, path)
	return filepath.ToSlash(name), trust.Within(path, s.tree.Root)
}

func (s *Set) inTree(path string) bool {
	name, ok := s.nameInCheckout(path)
	return ok && s.tree.Has(name)
}

func (s *Set) has(path string) bool { return s.inTree(path) || s.read(path) != "" }

type versionFile struct{ name, text string }

// inherited lists the files of these names that apply outside and that the
// sandbox lacks, the nearest first.
func (s *Set) inherited(names ...string) (found []versionFile) {
	var untracked string
	for dir := range upFrom(s.host.Dir) {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if s.inTree(path) {
				if untracked != "" {
					s.notef("%s is not in the snapshot, so the versions in %s outrank it; add it with include", untracked, path)
					untracked = ""
				}
			} else if text := s.read(path); text != "" {
				found, untracked = append(found, versionFile{name, text}), path
			}
		}
	}
	return found
}

func (s *Set) inheritNearest(names ...string) {
	for _, name := range names {
		if _, done := s.files[name]; done {
			continue
		}
		if found := s.inherited(name); len(found) > 0 {
			s.files[name] = strings.Join(withoutComments(found[0].text), "")
		}
	}
}

// inheritToolVersions merges asdf's files, which have a line for each tool.
func (s *Set) inheritToolVersions() {
	const name = ".tool-versions"
	var merged strings.Builder
	seen := map[string]bool{}
	for _, file := range append(s.inherited(name), versionFile{name, s.read(s.home(name))}) {
		for _, line := range withoutComments(file.text) {
			if tool := strings.Fields(line)[0]; !seen[tool] {
				seen[tool] = true
				merged.WriteString(line)
			}
		}
	}
	if merged.Len() > 0 {
		s.files[name] = merged.String()
	}
}

// withoutComments returns the lines that say something, each with its end.
func withoutComments(text string) (lines []string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		lines = append(lines, strings.TrimSpace(line)+"\n")
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "\n" })
}
