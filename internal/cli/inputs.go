package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/fumehood/fumehood/internal/scan"
	"github.com/fumehood/fumehood/internal/trust"
)

// keepMemoryLow has the collector work harder where a compressed file's window
// would otherwise be held several times over.
func keepMemoryLow() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(100 << 20)
	}
}

// walkAll yields the files at and beneath paths.
func walkAll(paths []string) scan.Inputs {
	return func(yield func(scan.Input, error) bool) {
		for _, path := range paths {
			for in, err := range scan.Walk(path) {
				if !yield(in, err) {
					return
				}
			}
		}
	}
}

// A selection is the files that go into an output directory.
type selection struct {
	paths  []string
	globs  map[string]scan.Glob // those of paths that are patterns
	except []scan.Glob
	// absent hears of a path that names nothing, and says whether that is an error.
	absent func(path string) error
}

func errAbsent(path string) error { return fmt.Errorf("there is no file at %s", path) }

// selectGlobs reads the lines of the Action's input: paths, globs, and with "!"
// what to leave out. A name that exists is no glob, whatever it has in it.
func selectGlobs(lines []string) (s selection, err error) {
	s.globs = map[string]scan.Glob{}
	for _, line := range lines {
		pattern, leftOut := strings.CutPrefix(line, "!")
		if _, err := os.Lstat(line); err == nil || !leftOut && !scan.IsGlob(line) {
			s.paths = append(s.paths, line)
			continue
		}
		glob, err := scan.ParseGlob(pattern)
		if err != nil {
			return s, err
		}
		if leftOut {
			s.except = append(s.except, glob)
		} else {
			s.paths, s.globs[line] = append(s.paths, line), glob
		}
	}
	return s, nil
}

// check makes sure that no link in the checkout leads to an input, and that no
// output can replace an input or become one.
func (s selection) check(b *trust.Boundary, out string) error {
	target := trust.Real(out)
	for _, path := range s.paths {
		glob, isGlob := s.globs[path]
		if isGlob {
			path = glob.Dir
		}
		if err := b.Locate(path).Check(); err != nil {
			return err
		}
		// A glob may stand above the output, since it leaves that out.
		if input := trust.Real(path); trust.Within(input, target) || !isGlob && trust.Within(target, input) {
			return fmt.Errorf("%s and the output directory %s overlap; choose one apart from the input", path, out)
		}
	}
	return nil
}

// inputs yields each file once, with the name that it gets in out: the contents
// of a lone directory, what a glob matches beneath its fixed part, and otherwise
// each path under its own name.
func (s selection) inputs(out string) scan.Inputs {
	return func(yield func(scan.Input, error) bool) {
		seen := map[string]bool{}
		for _, path := range s.paths {
			files, dir, found := scan.Walk(path), "", false
			absolute, _ := filepath.Abs(path)
			if glob, ok := s.globs[path]; ok {
				beneath, _ := filepath.Rel(trust.Real(glob.Dir), trust.Real(out))
				files = glob.Walk(append([]scan.Glob{scan.Exactly(filepath.Join(glob.Dir, beneath))}, s.except...))
			} else if info, err := os.Stat(path); err == nil && info.IsDir() {
				if found = true; len(s.paths) > 1 {
					dir = filepath.Base(absolute)
				}
			}
			for in, err := range files {
				if !found && errors.Is(err, fs.ErrNotExist) {
					continue
				}
				found, in.Name = true, filepath.Join(dir, in.Name)
				absolute, _ := filepath.Abs(in.Path)
				if err == nil && (seen[absolute] || scan.AnyCovers(s.except, in.Path)) {
					continue
				}
				if seen[absolute] = true; !yield(in, err) {
					return
				}
			}
			if !found {
				if err := s.absent(path); err != nil && !yield(scan.Input{}, err) {
					return
				}
			}
		}
	}
}
