// Package keeper is the process that holds an overlay in a mount namespace of
// its own, so that all sandboxes of a workspace see the same files.
package keeper

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/mount"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/rights"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Run mounts the overlay, gives up every right, and holds on until the caller
// ends. The caller gets the merged view, the upper layer, and the mount and
// user namespaces, from which it borrows a mount for each sandbox.
func Run(caller *wire.Conn) error {
	build, err := caller.Expect(wire.Build)
	if err != nil {
		return err
	}
	unix.Umask(0o022)
	merged, upper, err := mountOverlay(build.Overlay)
	if err != nil {
		return err
	}
	var files []*os.File
	for _, name := range []string{merged, upper, "/proc/self/ns/mnt", "/proc/self/ns/user"} {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	if err := rights.Keep(build.Overlay.Owner, 0); err != nil {
		return err
	}
	if err := caller.Send(wire.Message{Kind: wire.Ready}, files...); err != nil {
		return err
	}
	_, err = caller.Receive()
	return osutil.Ignore(err, wire.ErrClosed)
}

// mountOverlay returns the paths of the merged view and of the upper layer.
func mountOverlay(p *wire.Overlay) (merged, upper string, err error) {
	dir, err := mount.TakeNamespace(func() (*os.File, error) { return mount.Tmpfs(p.Disk, p.Owner) })
	if err != nil {
		return "", "", err
	}
	defer dir.Close()
	// Our working directory outlives the descriptor, and keeps the options free of odd paths.
	if err := dir.Chdir(); err != nil {
		return "", "", err
	}
	state, marks, err := chooseState(p)
	if err != nil {
		return "", "", err
	}
	upper = state + "/upper"
	if err := errors.Join(os.Mkdir("merged", 0o755), os.Mkdir(upper, 0o755), os.Mkdir(state+"/work", 0o755), os.Chown(upper, p.Owner.UID, p.Owner.GID)); err != nil {
		return "", "", err
	}
	lower, err := lowerLayer(p, dir)
	if err != nil {
		return "", "", err
	}
	defer lower.Close()
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s/work,index=off,%s", osutil.Path(lower), upper, state, marks)
	if err := unix.Mount("overlay", "merged", "overlay", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return "", "", fmt.Errorf("mounting an overlay: %w", err)
	}
	return "merged", upper, nil
}

// chooseState returns a directory for the upper layer, and the options by which
// the overlay marks a directory there as replaced. It takes extended attributes
// for that, and without them mounts all the same, but cannot remove a directory.
//
// Under either option there are no redirects and no copies of metadata alone, so
// every change leaves an entry at the file's own path in the upper layer.
func chooseState(p *wire.Overlay) (dir, options string, err error) {
	takes := func(dir, kind string) bool {
		return unix.Setxattr(dir, kind+".fumehood", []byte("y"), 0) == nil
	}
	switch {
	case takes(".", "user"): // tmpfs does from Linux 6.6
		return ".", "userxattr", nil
	case takes(".", "trusted"): // only from the host's root
		return ".", "redirect_dir=nofollow,metacopy=off", nil
	}
	if err := errors.Join(os.Mkdir(p.State, 0o700), os.Symlink(p.State, "state")); err != nil {
		return "", "", fmt.Errorf("making a directory for the overlay: %w", err)
	}
	var stat unix.Statfs_t
	if unix.Statfs(p.State, &stat) != nil || stat.Type == unix.OVERLAYFS_SUPER_MAGIC || !takes(p.State, "user") {
		return "", "", errors.New("before Linux 6.6 an overlay is kept in the temporary directory, whose file system cannot hold one; set TMPDIR to a directory on a disk, in a container a volume")
	}
	return "state", "userxattr", nil
}

// lowerLayer returns the tree as the command's own. Its files may be hard links that
// others share, so where root owns them it is copied rather than given away.
func lowerLayer(p *wire.Overlay, dir *os.File) (*os.File, error) {
	var stat unix.Stat_t
	if err := unix.Stat(p.Tree, &stat); err != nil || !p.Owner.Switch || int(stat.Uid) == p.Owner.UID {
		return os.Open(p.Tree)
	}
	lower, err := mount.New("tmpfs", mount.Plain, "size=100%", "nr_inodes=0")
	if err == nil {
		err = mount.Attach(dir, "/lower", lower)
	}
	if err == nil {
		err = filepath.WalkDir(p.Tree, func(name string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			to := osutil.Path(lower) + "/." + name[len(p.Tree):]
			if name != p.Tree {
				if err := copyEntry(name, to, entry); err != nil {
					return err
				}
			}
			return os.Lchown(to, p.Owner.UID, p.Owner.GID)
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
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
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
