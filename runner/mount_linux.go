package runner

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// Mounts are made detached and then attached by descriptor, so no path is ever
// followed through a link that the tree could hold.

const (
	plainMount    = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnlyMount = plainMount | unix.MOUNT_ATTR_RDONLY
)

func fileOf(fd int, err error) (*os.File, error) {
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "mount"), nil
}

// newMount makes a file system. An option is a flag or has the form key=value.
func newMount(kind string, attributes int, options ...string) (*os.File, error) {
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
		mount, err = fileOf(unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attributes))
	}
	if err != nil {
		return nil, fmt.Errorf("mounting %s: %w", kind, err)
	}
	return mount, nil
}

// newTmpfs makes a file system in memory with room for a little more than
// limit bytes, so that use beyond the limit can be seen. Zero means no limit.
func newTmpfs(limit int64, o owner) (*os.File, error) {
	options := []string{"mode=0755", fmt.Sprint("uid=", o.UID), fmt.Sprint("gid=", o.GID)}
	if limit > 0 {
		options = append(options, fmt.Sprint("size=", limit+tmpfsSlack), fmt.Sprint("nr_inodes=", (limit+tmpfsSlack)/bytesPerFile))
	}
	return newMount("tmpfs", plainMount, options...)
}

// bind returns a detached copy of the mounts at name beneath dir.
func bind(dir int, name string, attributes uint64) (*os.File, error) {
	mount, err := fileOf(unix.OpenTree(dir, name, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_SYMLINK_NOFOLLOW))
	if err == nil {
		err = restrictMount(mount, attributes, unix.AT_RECURSIVE)
	}
	return mount, err
}

func restrictMount(mount *os.File, attributes uint64, flags uint) error {
	return unix.MountSetattr(int(mount.Fd()), "", unix.AT_EMPTY_PATH|flags, &unix.MountAttr{Attr_set: attributes})
}

// takeMountNamespace keeps our mounts from the host, and attaches mount where it
// is in nobody's way: on top of the root, which lookups start beneath.
func takeMountNamespace(newRoot func() (*os.File, error)) (*os.File, error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("making mounts private: %w", err)
	}
	mount, err := newRoot()
	if err != nil {
		return nil, err
	}
	return mount, os.NewSyscallError("move_mount", unix.MoveMount(int(mount.Fd()), "", unix.AT_FDCWD, "/", unix.MOVE_MOUNT_F_EMPTY_PATH))
}

// attach puts mount at target beneath root, making the mount point if need be.
func attach(root *os.File, target string, mount *os.File) error {
	info, err := mount.Stat()
	if err != nil {
		return err
	}
	point, err := mountPoint(root, target, info.IsDir())
	if err != nil {
		return err
	}
	defer point.Close()
	return unix.MoveMount(int(mount.Fd()), "", int(point.Fd()), "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func openBeneath(root *os.File, name string) (*os.File, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS}
	return fileOf(unix.Openat2(int(root.Fd()), "."+name, &how))
}

func mountPoint(root *os.File, target string, isDir bool) (*os.File, error) {
	point, err := openBeneath(root, target)
	if !errors.Is(err, unix.ENOENT) {
		return point, err
	}
	parent, err := mountPoint(root, path.Dir(target), true)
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
