package keeper

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// chooseState makes "state", the place of the upper layers, and picks the options
// by which an overlay marks a directory there as replaced. It takes extended
// attributes for that, and without them mounts all the same, but cannot remove
// a directory.
//
// Under either option there are no redirects and no copies of metadata alone, so
// every change leaves an entry at the file's own path in the upper layer.
func (k *keeper) chooseState() error {
	if k.Keep != "" {
		return k.useDisk(k.Keep, "the changes to the workspace are kept in "+k.Keep+", whose file system cannot hold an overlay; use a directory on a disk, in a container a volume")
	}
	if k.OnDisk && hasUserMarks() && k.mkdir(k.State, 0o700) == nil && kindOf(k.State) != unix.TMPFS_MAGIC && holdsOverlay(k.State) {
		k.onDisk, k.marks = true, "userxattr"
		return os.Symlink(k.State, "state")
	}
	switch {
	case takes(".", "user"): // tmpfs does from Linux 6.6
		k.marks = "userxattr"
	case takes(".", "trusted"): // only from the host's root
		k.marks = rootsMarks
	default:
		return k.useDisk(k.State, "before Linux 6.6 an overlay is kept in the temporary directory, whose file system cannot hold one; set TMPDIR to a directory on a disk, in a container a volume")
	}
	return os.Mkdir("state", 0o755)
}

func (k *keeper) useDisk(dir, ifUnfit string) error {
	if err := errors.Join(k.mkdir(dir, 0o700), os.Symlink(dir, "state")); err != nil {
		return fmt.Errorf("making a directory for the overlay: %w", err)
	}
	if !holdsOverlay(dir) {
		return errors.New(ifUnfit)
	}
	if k.onDisk, k.marks = true, "userxattr"; !hasUserMarks() {
		k.marks = rootsMarks
	}
	return nil
}

// rootsMarks are attributes that only the host's root can set, or remove.
const rootsMarks = "redirect_dir=nofollow,metacopy=off"

func hasUserMarks() bool { return isLinux(5, 11) }

// isLinux reports whether the kernel is of that version or a later one.
func isLinux(major, minor int) bool {
	var name unix.Utsname
	var hasMajor, hasMinor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &hasMajor, &hasMinor)
	return hasMajor > major || hasMajor == major && hasMinor >= minor
}

// holdsOverlay reports whether dir can be an upper layer. That rules out
// another overlay, as a container's own files are, and most remote file systems.
func holdsOverlay(dir string) bool {
	switch kindOf(dir) {
	case 0, unix.OVERLAYFS_SUPER_MAGIC, unix.NFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC:
		return false
	}
	return takes(dir, "user")
}

func kindOf(dir string) int64 {
	var stat unix.Statfs_t
	_ = unix.Statfs(dir, &stat) // then it is of no kind
	return stat.Type
}

func takes(dir, kind string) bool {
	return unix.Setxattr(dir, kind+".fumehood", []byte("y"), 0) == nil
}
