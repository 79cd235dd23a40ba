package trust

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Path is a path of the operator's, with the side that it lies on.
type Path struct {
	host     string // what the kernel is given
	root     string // of the untrusted tree, or "" on the host's side
	boundary *Boundary
}

// Locate follows a path as far as the host has a say in it. From where it
// enters an untrusted tree, the rest is taken as it is written.
func (b *Boundary) Locate(path string) Path {
	start := path
	if !filepath.IsAbs(path) {
		start = Real(".") + string(filepath.Separator) + path // Join would undo ".." before links
	}
	for w := newWalker(start); len(b.roots) > 0; {
		if b.rootOf(w.at) != "" {
			path = filepath.Join(w.at, w.rest)
			if root := b.rootOf(path); root != "" {
				return Path{host: path, root: root, boundary: b}
			}
			w.rest = ""
			w.jump(path) // it climbs out again
		}
		if !w.more() {
			break
		}
		next := w.next()
		if info, err := os.Lstat(next); err != nil || !isLink(info) {
			w.at = next
		} else if w.follow(next) != nil {
			break // nor will the kernel open it
		}
	}
	return Path{host: path}
}

func (b *Boundary) rootOf(path string) string {
	for _, root := range b.roots {
		if Within(path, root) {
			return root
		}
	}
	return ""
}

// Untrusted reports whether the pull request has a say in what p names.
func (p Path) Untrusted() bool { return p.root != "" }

// Name returns the slash-separated name of an untrusted path in its checkout.
func (p Path) Name() string { return nameIn(p.root, p.host) }

// String returns the path on the host. That of an untrusted path may be given
// to the kernel only after Check, Open or MakeDir has passed it.
func (p Path) String() string { return p.host }

// Check refuses an untrusted path that has a link in it. It need not exist.
func (p Path) Check() error {
	if !p.Untrusted() {
		return nil
	}
	at := p.root
	for name := range strings.SplitSeq(p.Name(), "/") {
		at = filepath.Join(at, name)
		switch info, err := os.Lstat(at); {
		case isAbsent(err):
			return nil
		case err != nil:
			return err
		case isLink(info):
			return linkError(at)
		}
	}
	return nil
}

// CheckUncommitted is Check for a path whose content is believed, such as a
// store: it also refuses one at or beneath which a commit has put anything.
func (p Path) CheckUncommitted() error {
	if err := p.Check(); err != nil || !isRepository(p.root) {
		return err
	}
	tracked, err := p.boundary.tracks(p.root, p.Name())
	if err == nil && tracked {
		return fmt.Errorf("the checkout tracks files at %s, so a pull request can choose what is there; name a place that git does not track, or one outside the checkout", p.host)
	}
	return err
}

// Open opens a file or directory for reading, as it is on disk.
func (p Path) Open() (*os.File, error) {
	if !p.Untrusted() {
		return os.Open(p.host)
	}
	if err := p.Check(); err != nil {
		return nil, err
	}
	return os.OpenInRoot(p.root, p.Name())
}

// MakeDir returns a directory for Fumehood's own files, making it if need be.
func (p Path) MakeDir(perm fs.FileMode) (*os.Root, error) {
	if err := p.CheckUncommitted(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(p.host, perm); err != nil {
		return nil, err
	}
	return os.OpenRoot(p.host)
}

func linkError(path string) error {
	return fmt.Errorf("%s is a link in the checkout, and is not followed since a pull request can choose where it leads; name the real path instead", path)
}

// isLink counts Windows' junctions, which Go calls irregular.
func isLink(info fs.FileInfo) bool { return info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 }

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
