package scan

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Input is a file to be read.
type Input struct {
	Path string // as the user would name it
	Name string // beneath the directory that was given, or else its last element
	Link bool   // it is a link in a directory, and stands for its target's name

	open func() (*os.File, error)
}

// Walk calls visit for the file at path or each one beneath it, and returns all
// errors. Beneath a directory no link is followed, since a build could have
// pointed one at a key.
func Walk(path string, visit func(Input) error) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	named := func(in Input) error {
		if err := visit(in); err != nil {
			return fmt.Errorf("%s: %w", in.Path, err)
		}
		return nil
	}
	if !info.IsDir() {
		return named(Input{Path: path, Name: filepath.Base(path), open: func() (*os.File, error) { return os.Open(path) }})
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	var walk func(dir string) error
	walk = func(dir string) error {
		entries, err := os.ReadDir(filepath.Join(path, dir))
		for _, entry := range entries {
			name := filepath.Join(dir, entry.Name())
			in := Input{Path: filepath.Join(path, name), Name: name, Link: entry.Type() == fs.ModeSymlink, open: func() (*os.File, error) { return root.Open(name) }}
			switch {
			case entry.IsDir():
				err = errors.Join(err, walk(name))
			case in.Link || entry.Type().IsRegular():
				err = errors.Join(err, named(in))
			default:
				err = errors.Join(err, fmt.Errorf("%s: it is a pipe, socket or device, which cannot be scanned; move it away", in.Path))
			}
		}
		return err
	}
	return walk(".")
}

// CopyInput is Copy for an Input. It tells progress how many bytes it has read.
func (s Scanner) CopyInput(dst io.Writer, in Input, progress func(n int)) error {
	name := filepath.ToSlash(in.Path)
	(&pass{Scanner: s}).label(filepath.ToSlash(in.Name), name)
	if in.Link {
		target, err := os.Readlink(in.Path)
		return errors.Join(err, s.Copy(dst, strings.NewReader(target), name))
	}
	file, err := in.open()
	if err != nil {
		return err
	}
	defer file.Close()
	return s.Copy(dst, counting{file, progress}, name)
}

type counting struct {
	file     *os.File
	progress func(int)
}

func (c counting) Stat() (fs.FileInfo, error) { return c.file.Stat() }

func (c counting) Read(b []byte) (int, error) {
	n, err := c.file.Read(b)
	c.progress(n)
	return n, err
}

func (c counting) ReadAt(b []byte, offset int64) (int, error) {
	n, err := c.file.ReadAt(b, offset)
	c.progress(n)
	return n, err
}

// WriteAtomically makes the file name beneath root from what write writes, or
// leaves nothing there.
func WriteAtomically(root *os.Root, name string, write func(io.Writer) error) error {
	if err := root.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(name), ".fumehood-"+rand.Text())
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Close()); err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}
