package tools

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

const (
	maxReadSize = 32 << 20
	maxLinks    = 40 // as the kernel
)

// files is the workspace, and a memory of what the agent was shown of it.
//
// Its answers stay true only while nothing writes to the workspace. The server
// sees to that: one call runs at a time, and leaves no process behind.
type files struct {
	root     *os.Root
	path     string // where a sandbox sees the root
	writable bool
	shown    map[string]stamp
}

// stamp is the identity and the digest of a file.
type stamp struct {
	path string // free of links
	info fs.FileInfo
	sum  [sha256.Size]byte
}

// alertError is a refusal that points to an attack, not to the model's slip.
type alertError struct {
	kind AlertKind
	path string
}

func (e alertError) Error() string {
	if e.kind == StaleRead {
		return fmt.Sprintf("%q has changed since you saw it, and not by your write_file; read it again with read_file before you use it", e.path)
	}
	return fmt.Sprintf("%q is behind a link that leaves the workspace", e.path)
}

// resolve follows the links in a clean path, by descriptor and never out of the
// workspace. It also returns every name that the file has on the way. The last
// elements need not exist.
func (f *files) resolve(name string) (resolved string, aliases []string, err error) {
	resolved, rest, missing := ".", strings.Split(name, "/"), false
	for len(rest) > 0 {
		element := rest[0]
		next := path.Join(resolved, element)
		if rest = rest[1:]; next == ".." {
			return "", aliases, alertError{LinkOut, name}
		}
		if missing && element == ".." {
			return "", aliases, plain(name, fs.ErrNotExist)
		}
		info, err := f.root.Lstat(next)
		if missing = errors.Is(err, fs.ErrNotExist); err != nil && !missing {
			return "", aliases, plain(name, err)
		}
		if missing || info.Mode().Type() != fs.ModeSymlink {
			resolved = next
			continue
		}
		aliases = append(aliases, path.Join(next, path.Join(rest...)))
		target, err := f.root.Readlink(next)
		switch {
		case err != nil:
			return "", aliases, plain(name, err)
		case path.IsAbs(target):
			return "", aliases, alertError{LinkOut, name}
		case len(aliases) > maxLinks:
			return "", aliases, plain(name, syscall.ELOOP)
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, append(aliases, resolved), nil
}

// plain words a file's error for the model, without the system call or a host path.
func plain(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%q: %w; the list tool shows what is there", name, fs.ErrNotExist)
	}
	return fmt.Errorf("%q: %w", name, err)
}

// checkPath makes sure that a path is fit to give to a tool.
func (f *files) checkPath(name string, mayBeAbsent bool) error {
	resolved, _, err := f.resolve(name)
	if err != nil || mayBeAbsent {
		return err
	}
	if _, err := f.root.Lstat(resolved); err != nil {
		return plain(name, err)
	}
	return nil
}

// read returns a regular file's content, and the stamp of those very bytes.
func (f *files) read(name string) ([]byte, stamp, error) {
	resolved, _, err := f.resolve(name)
	if err != nil {
		return nil, stamp{}, err
	}
	data, info, err := f.readResolved(resolved)
	if err != nil {
		return nil, stamp{}, plain(name, err)
	}
	return data, stamp{resolved, info, sha256.Sum256(data)}, nil
}

func (f *files) readResolved(name string) ([]byte, fs.FileInfo, error) {
	file, err := f.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a FIFO
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, errors.New("is a directory; use the list tool")
	case !info.Mode().IsRegular():
		return nil, nil, errors.New("is not a regular file")
	case info.Size() > maxReadSize:
		return nil, nil, fmt.Errorf("is too large to read: over %d MiB", maxReadSize>>20)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, info, err
}

func within(name, dir string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}
