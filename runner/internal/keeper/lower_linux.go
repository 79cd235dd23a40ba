package keeper

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/mount"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/tree"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// lowerLayers returns short names for a volume's lower layers, the topmost first.
func (k *keeper) lowerLayers(v wire.Volume) (names []string, err error) {
	if v.Base != "" {
		names = append(names, v.Name+".base")
		if err := os.Symlink(v.Base, names[0]); err != nil {
			return nil, err
		}
	}
	bottom := v.Name + ".source"
	if v.Source == "" {
		return append(names, bottom), os.Mkdir(bottom, 0o755)
	}
	return append(names, bottom), k.showAsOwn(v.Source, bottom)
}

// showAsOwn makes name show a host directory as the command's own, since an overlay
// lets only the owner change it. The host's files keep theirs: a mount maps the
// ids or, where the kernel will not do that, the directory is copied.
func (k *keeper) showAsOwn(dir, name string) error {
	owner, isForeign, err := k.ownerOf(dir)
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	if !isForeign {
		return os.Symlink(dir, name)
	}
	if mapped, err := mapIDs(dir, k.idMaps[owner]); err == nil {
		defer mapped.Close()
		return mount.Attach(k.memory, "/"+name, mapped)
	}
	copied := k.State + "/" + name
	if err = k.mkdir(k.State, 0o700); err == nil {
		err = errors.Join(tree.Copy(dir, copied, k.Owner, 0), os.Symlink(copied, name))
	}
	if err != nil {
		return fmt.Errorf("copying %s for its overlay: %w", dir, err)
	}
	return nil
}

type ids struct{ uid, gid int }

// ownerOf also says whether that is another than the command's user, where root can mend that.
func (k *keeper) ownerOf(dir string) (_ ids, isForeign bool, err error) {
	var stat unix.Stat_t
	err = unix.Stat(dir, &stat)
	return ids{int(stat.Uid), int(stat.Gid)}, err == nil && k.Owner.Switch && int(stat.Uid) != k.Owner.UID, err
}

// makeIDMaps makes a user namespace for each foreign owner of a volume. It must
// come before any mount over the root, after which the kernel allows none.
func (k *keeper) makeIDMaps() {
	k.idMaps = map[ids]*os.File{}
	if !isLinux(5, 19) { // kernels just before it make a mapped mount, and then refuse it as a layer
		return
	}
	for _, v := range k.Volumes {
		if owner, isForeign, _ := k.ownerOf(v.Source); isForeign && k.idMaps[owner] == nil {
			k.idMaps[owner], _ = newUserNamespace( // without one, the volume is copied
				syscall.SysProcIDMap{ContainerID: owner.uid, HostID: k.Owner.UID, Size: 1}, syscall.SysProcIDMap{ContainerID: owner.gid, HostID: k.Owner.GID, Size: 1})
		}
	}
}

// mapIDs returns a read-only mount of dir whose ids are mapped as in users.
func mapIDs(dir string, users *os.File) (*os.File, error) {
	if users == nil {
		return nil, errors.ErrUnsupported
	}
	mapped, err := osutil.File(unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC))
	if err != nil {
		return nil, err
	}
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP | mount.ReadOnly, Userns_fd: uint64(users.Fd())}
	if err := unix.MountSetattr(int(mapped.Fd()), "", unix.AT_EMPTY_PATH, &attributes); err != nil {
		mapped.Close()
		return nil, err
	}
	return mapped, nil
}

// newUserNamespace needs a process to make one. That is held before its first
// instruction, and killed.
func newUserNamespace(uids, gids syscall.SysProcIDMap) (*os.File, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	holder := &exec.Cmd{Path: "/proc/self/exe", Dir: "/", Env: []string{}, SysProcAttr: &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER, UidMappings: []syscall.SysProcIDMap{uids}, GidMappings: []syscall.SysProcIDMap{gids}, Ptrace: true, Pdeathsig: unix.SIGKILL,
	}}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	users, err := os.Open(fmt.Sprint("/proc/", holder.Process.Pid, "/ns/user"))
	_ = holder.Process.Kill()
	_ = holder.Wait()
	return users, err
}
