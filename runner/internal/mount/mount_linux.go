// Package mount makes mounts detached and then attaches them by descriptor, so
// no path is ever followed through a link that the tree could hold.
package mount

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/limits"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// The attributes of mounts.
const (
	Plain    = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	ReadOnly = Plain | unix.MOUNT_ATTR_RDONLY
)

// New makes a file system. An option is a flag or has the form key=value.
func New(kind string, attributes int, options ...string) (*os.File, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("mounting %s: %w", kind, err)
	}
	defer unix.Close(context)
	for _, option := range options {
		if key, value, ok := strings.Cut(option, "="); ok {
			err = unix.FsconfigSetString(context, key, value)
		} else {
			err = unix.FsconfigSetFlag(context, key)
		}
		if err != nil {
			return nil, fmt.Errorf("mounting %s with %s: %w", kind, option, err)
		}
	}
	var mount *os.File
	if err = unix.FsconfigCreate(context); err == nil {
		mount, err = osutil.File(unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attributes))
	}
	if err != nil {
		return nil, fmt.Errorf("mounting %s: %w", kind, err)
	}
	return mount, nil
}

// Tmpfs makes a file system in memory with room for a little more than
// limit bytes, so that use beyond the limit can be seen. Zero means no limit.
func Tmpfs(limit int64, o wire.Owner) (*os.File, error) {
	const slack = 1 << 20
	options := []string{"mode=0755", fmt.Sprint("uid=", o.UID), fmt.Sprint("gid=", o.GID)}
	if limit > 0 {
		options = append(options, fmt.Sprint("size=", limit+slack), fmt.Sprint("nr_inodes=", (limit+slack)/limits.BytesPerFile))
	}
	return New("tmpfs", Plain, options...)
}

// Bind returns a detached copy of the mounts at name.
func Bind(name string) (*os.File, error) {
	return osutil.File(unix.OpenTree(unix.AT_FDCWD, name, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW))
}

// Restrict adds attributes to an attached mount, and with AT_RECURSIVE to those beneath it.
func Restrict(mount *os.File, attributes uint64, flags uint) error {
	err := unix.MountSetattr(int(mount.Fd()), "", unix.AT_EMPTY_PATH|flags, &unix.MountAttr{Attr_set: attributes})
	if errors.Is(err, unix.ENOSYS) {
		return remountTree(mount, attributes, flags == unix.AT_RECURSIVE)
	}
	return err
}

// TakeNamespace keeps our mounts from the host, and attaches mount where it
// is in nobody's way: on top of the root, which lookups start beneath.
func TakeNamespace(newRoot func() (*os.File, error)) (*os.File, error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("making mounts private: %w", err)
	}
	mount, err := newRoot()
	if err != nil {
		return nil, err
	}
	return mount, os.NewSyscallError("move_mount", unix.MoveMount(int(mount.Fd()), "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH))
}

// Attach puts mount at target beneath root, making the mount point if need be.
func Attach(root *os.File, target string, mount *os.File) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(mount.Fd()), &stat); err != nil {
		return err
	}
	return inParent(root, target, func(parent int, name string) (err error) {
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			err = unix.Mkdirat(parent, name, 0o755)
		} else {
			err = unix.Mknodat(parent, name, unix.S_IFREG|0o644, 0)
		}
		if err := osutil.Ignore(err, unix.EEXIST); err != nil {
			return err
		}
		// Without MOVE_MOUNT_T_SYMLINKS, a link at name is not followed.
		return unix.MoveMount(int(mount.Fd()), "", parent, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
	})
}

// Link makes a link at name beneath root.
func Link(root *os.File, name, target string) error {
	return inParent(root, name, func(parent int, name string) error { return unix.Symlinkat(target, parent, name) })
}

// inParent calls do with the directory that holds a clean path beneath root, and
// the path's last name. It makes that directory if need be.
func inParent(root *os.File, target string, do func(parent int, name string) error) error {
	dir := path.Dir(target)
	parent, err := openBeneath(root, dir)
	if errors.Is(err, unix.ENOENT) {
		if err = inParent(root, dir, func(parent int, name string) error { return unix.Mkdirat(parent, name, 0o755) }); err == nil {
			parent, err = openBeneath(root, dir)
		}
	}
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	return do(parent, path.Base(target))
}

func openBeneath(root *os.File, name string) (fd int, err error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(int(root.Fd()), "."+name, &how)
}
