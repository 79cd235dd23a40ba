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
	info, err := mount.Stat()
	if err != nil {
		return err
	}
	point, err := Point(root, target, info.IsDir())
	if err != nil {
		return err
	}
	defer point.Close()
	return unix.MoveMount(int(mount.Fd()), "", int(point.Fd()), "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func openBeneath(root *os.File, name string) (*os.File, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	return osutil.File(unix.Openat2(int(root.Fd()), "."+name, &how))
}

// Point opens target beneath root, and makes it if need be.
func Point(root *os.File, target string, isDir bool) (*os.File, error) {
	point, err := openBeneath(root, target)
	if !errors.Is(err, unix.ENOENT) {
		return point, err
	}
	parent, err := Point(root, path.Dir(target), true)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	if isDir {
		err = unix.Mkdirat(int(parent.Fd()), path.Base(target), 0o755)
	} else {
		err = unix.Mknodat(int(parent.Fd()), path.Base(target), unix.S_IFREG|0o644, 0)
	}
	if err != nil {
		return nil, err
	}
	return openBeneath(root, target)
}
