package tree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Copy copies a directory that nobody is changing, for owner. It keeps links of
// both kinds and the times of files, passes over special files, and unlike
// os.CopyFS takes any name. Unless limit is 0, it copies at most so many bytes.
func Copy(from, to string, owner wire.Owner, limit int64) error {
	c := copier{owner: owner, limit: limit, linked: map[uint64]string{}}
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	return c.entry(from, to, info)
}

type copier struct {
	owner       wire.Owner
	size, limit int64
	linked      map[uint64]string // by inode, the copies of files that have several names
}

func (c *copier) entry(from, to string, info fs.FileInfo) (err error) {
	switch info.Mode().Type() {
	case fs.ModeDir:
		err = c.directory(from, to)
	case fs.ModeSymlink:
		var target string
		if target, err = os.Readlink(from); err == nil {
			err = os.Symlink(target, to)
		}
	case 0:
		err = c.file(from, to, info)
	default:
		return nil
	}
	if err != nil || !c.owner.Switch {
		return err
	}
	return os.Lchown(to, c.owner.UID, c.owner.GID)
}

func (c *copier) directory(from, to string) error {
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.Mkdir(to, 0o755)
	}
	for _, entry := range entries {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil {
			err = c.entry(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), info)
		}
	}
	return err
}

func (c *copier) file(from, to string, info fs.FileInfo) error {
	if stat := info.Sys().(*syscall.Stat_t); stat.Nlink > 1 {
		if first, ok := c.linked[stat.Ino]; ok {
			return os.Link(first, to)
		}
		c.linked[stat.Ino] = to
	}
	if c.size += info.Size(); c.limit > 0 && c.size > c.limit { // a sparse file can be far larger than the room that it took
		return fmt.Errorf("the files hold more than %d bytes", c.limit)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close(), os.Chtimes(to, time.Time{}, info.ModTime()))
}
