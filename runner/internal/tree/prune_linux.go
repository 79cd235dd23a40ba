package tree

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// A Pruning takes out of an upper layer, which no process uses any more, all
// that is not to become a lower one.
type Pruning struct {
	Upper string
	// Tree, if set, is what lay beneath. Nothing stays that would change it.
	Tree string
	// LeaveOut is asked about each new entry, and not about those beneath one that goes.
	LeaveOut func(name string, kind fs.FileMode) bool

	Changed []string // the files of Tree whose changes have gone
}

// opaque is the attribute by which a directory hides the one beneath it.
const opaque = "user.overlay.opaque"

// Run prunes the layer.
func (p *Pruning) Run() error { return p.directory(".", p.Tree != "") }

func (p *Pruning) directory(dir string, inTree bool) error {
	at := path.Join(p.Upper, dir)
	if inTree {
		if err := os.Chmod(at, 0o755); err != nil {
			return err
		}
		if err := unix.Removexattr(at, opaque); err == nil {
			p.Changed = append(p.Changed, dir)
		} else if !errors.Is(err, unix.ENODATA) && !errors.Is(err, unix.EOPNOTSUPP) {
			return err
		}
	} else if err := unlock(at, 0o500); err != nil {
		return err
	}
	entries, err := os.ReadDir(at)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = p.entry(path.Join(dir, entries[i].Name()), entries[i].Type(), inTree)
	}
	return err
}

func (p *Pruning) entry(name string, kind fs.FileMode, inTree bool) error {
	var was fs.FileInfo
	if inTree {
		var err error
		if was, err = os.Lstat(path.Join(p.Tree, name)); osutil.Ignore(err, fs.ErrNotExist) != nil {
			return err
		}
	}
	switch {
	case was != nil && was.IsDir() && kind.IsDir():
		return p.directory(name, true)
	case was != nil:
		if !p.isAsItWas(name, was) {
			p.Changed = append(p.Changed, name)
		}
	case kind&^(fs.ModeDir|fs.ModeSymlink) != 0: // a pipe would hold whoever opens it
	case p.LeaveOut(name, kind):
	case kind.IsDir():
		return p.directory(name, false)
	default:
		return nil
	}
	at := path.Join(p.Upper, name)
	return errors.Join(unlock(path.Dir(at), 0o700), osutil.RemoveTree(at))
}

// isAsItWas spots a file that was only opened for writing, as "go mod tidy" does.
func (p *Pruning) isAsItWas(name string, was fs.FileInfo) bool {
	const maxCompared = 64 << 20
	now, err := os.Lstat(path.Join(p.Upper, name))
	if err != nil || !was.Mode().IsRegular() || now.Mode() != was.Mode() || now.Size() != was.Size() || was.Size() > maxCompared {
		return false
	}
	before, beforeErr := os.ReadFile(path.Join(p.Tree, name))
	after, afterErr := os.ReadFile(path.Join(p.Upper, name))
	return beforeErr == nil && afterErr == nil && bytes.Equal(before, after)
}

// unlock gives a directory's owner the rights that a command may have taken away.
func unlock(dir string, rights fs.FileMode) error {
	info, err := os.Lstat(dir)
	if err != nil || info.Mode()&rights == rights {
		return err
	}
	return os.Chmod(dir, info.Mode().Perm()|rights)
}
