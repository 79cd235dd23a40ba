package scan

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
)

// Input is a file to be read.
type Input struct {
	Path string // as the user would name it
	Name string // beneath the directory that was given, or else its last element
	Link bool   // it is a link in a directory, and stands for its target's name

	size int64 // or -1 for a pipe or a device
	open func() (*os.File, error)
}

// Inputs yields files, and errors for what cannot be read.
type Inputs = iter.Seq2[Input, error]

// Walk yields the file at path or each one beneath it. Beneath a directory no
// link is followed, since a build could have pointed one at a key.
func Walk(path string) Inputs {
	return func(yield func(Input, error) bool) {
		switch info, err := os.Stat(path); {
		case err != nil:
			yield(Input{}, err)
		case info.IsDir():
			walkDir(path, func(string, bool) bool { return true })(yield)
		default:
			yield(Input{Path: path, Name: filepath.Base(path), size: sizeOf(info), open: func() (*os.File, error) { return os.Open(path) }}, nil)
		}
	}
}

func sizeOf(info fs.FileInfo) int64 {
	if !info.Mode().IsRegular() {
		return -1
	}
	return info.Size()
}

// walkDir yields the files beneath top that are wanted, in directories that are.
func walkDir(top string, wanted func(name string, isDir bool) bool) Inputs {
	return func(yield func(Input, error) bool) {
		var walk func(dir string) bool
		walk = func(dir string) bool {
			entries, err := os.ReadDir(filepath.Join(top, dir))
			goOn := err == nil || yield(Input{}, err)
			for _, entry := range entries {
				name := filepath.Join(dir, entry.Name())
				if !goOn || !wanted(name, entry.IsDir()) {
					continue
				}
				if entry.IsDir() {
					goOn = walk(name)
				} else {
					goOn = yield(inputAt(top, name, entry))
				}
			}
			return goOn
		}
		walk(".")
	}
}

func inputAt(top, name string, entry fs.DirEntry) (Input, error) {
	in := Input{Path: filepath.Join(top, name), Name: name, Link: entry.Type() == fs.ModeSymlink}
	if in.Link {
		return in, nil
	}
	info, err := entry.Info()
	if err != nil {
		return Input{}, err
	}
	if in.size = sizeOf(info); in.size < 0 {
		return Input{}, fmt.Errorf("%s: %w", in.Path, errSpecial)
	}
	in.open = func() (*os.File, error) { return os.OpenInRoot(top, name) }
	return in, nil
}

var errSpecial = errors.New("it is a pipe, socket or device, which cannot be scanned; move it away")
