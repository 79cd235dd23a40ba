package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// overlayPlan is what the keeper of an overlay needs.
type overlayPlan struct {
	Tree  string
	Disk  int64
	Owner owner
}

// playOverlay mounts an overlay in a namespace of its own, and hands out a
// mount of it for each sandbox, so that all of them see the same files.
func playOverlay(caller *link) error {
	build, err := caller.expect(msgBuild)
	if err != nil {
		return err
	}
	unix.Umask(0o022)
	dir, err := build.Overlay.mount()
	if err != nil {
		return err
	}
	merged, mergedErr := os.Open(fdPath(dir) + "/merged")
	upper, upperErr := os.Open(fdPath(dir) + "/upper")
	if err := cmp.Or(mergedErr, upperErr); err != nil {
		return err
	}
	if err := caller.send(message{Kind: msgReady}, merged, upper); err != nil {
		return err
	}
	for {
		request, err := caller.expect(msgMount)
		if err != nil {
			return ignore(err, errLinkLost)
		}
		attributes := uint64(plainMount)
		if request.ReadOnly {
			attributes = readOnlyMount
		}
		mount, err := bind(int(dir.Fd()), "merged", attributes)
		if err != nil {
			return err
		}
		if err := errors.Join(caller.send(message{Kind: msgReady}, mount), mount.Close()); err != nil {
			return err
		}
	}
}

// mount returns a directory that holds "merged" and "upper".
func (p *overlayPlan) mount() (*os.File, error) {
	dir, err := takeMountNamespace(func() (*os.File, error) { return newTmpfs(p.Disk, p.Owner) })
	if err != nil {
		return nil, err
	}
	at := fdPath(dir)
	if err := errors.Join(os.Mkdir(at+"/upper", 0o755), os.Mkdir(at+"/work", 0o755), os.Chown(at+"/upper", p.Owner.UID, p.Owner.GID)); err != nil {
		return nil, err
	}
	lower, err := p.lower(dir)
	if err != nil {
		return nil, err
	}
	defer lower.Close()
	// With userxattr there are no redirects and no copies of metadata alone, so
	// every change leaves an entry at the file's own path in the upper layer.
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s/upper,workdir=%[2]s/work,userxattr,index=off", fdPath(lower), at)
	if err := errors.Join(os.Mkdir(at+"/merged", 0o755), unix.Mount("overlay", at+"/merged", "overlay", unix.MS_NOSUID|unix.MS_NODEV, options)); err != nil {
		return nil, fmt.Errorf("mounting an overlay: %w", err)
	}
	return dir, nil
}

// lower returns the tree as the command's own. Its files may be hard links that
// others share, so where root owns them it is copied rather than given away.
func (p *overlayPlan) lower(dir *os.File) (*os.File, error) {
	var stat unix.Stat_t
	if err := unix.Stat(p.Tree, &stat); err != nil || !p.Owner.Switch || int(stat.Uid) == p.Owner.UID {
		return os.Open(p.Tree)
	}
	lower, err := newMount("tmpfs", plainMount, "size=100%", "nr_inodes=0")
	if err == nil {
		err = attach(dir, "/lower", lower)
	}
	if err == nil {
		err = filepath.WalkDir(p.Tree, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			to := fdPath(lower) + "/." + name[len(p.Tree):]
			if name != p.Tree {
				err = copyEntry(name, to, entry)
			}
			return cmp.Or(err, os.Lchown(to, p.Owner.UID, p.Owner.GID))
		})
	}
	if err != nil {
		return nil, fmt.Errorf("copying the tree for its overlay: %w", err)
	}
	return lower, nil
}

// copyEntry takes any name, which os.CopyFS does not: it insists on UTF-8.
func copyEntry(from, to string, entry fs.DirEntry) error {
	info, err := entry.Info()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return os.Mkdir(to, 0o755)
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(from)
		return cmp.Or(err, os.Symlink(target, to))
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is a special file", from)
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
