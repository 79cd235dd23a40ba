// Package keeper is the process that holds a workspace's overlays in a mount
// namespace of its own, so that all its sandboxes see the same files.
package keeper

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/mount"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/rights"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Run mounts the overlays, gives up every right, and holds on until the caller
// ends. The caller gets the mount and user namespaces, from which it borrows
// mounts for each sandbox, the directory of the upper layers, and each merged view.
func Run(caller *wire.Conn) error {
	build, err := caller.Expect(wire.Build)
	if err != nil {
		return err
	}
	unix.Umask(0o022)
	k := &keeper{Overlay: build.Overlay}
	merged, err := k.mountAll()
	if err != nil {
		return err
	}
	var files []*os.File
	for _, name := range append([]string{"/proc/self/ns/mnt", "/proc/self/ns/user", k.upper(".")}, merged...) {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		files = append(files, file)
	}
	if err := rights.Keep(k.Owner, 0); err != nil {
		return err
	}
	if err := caller.Send(wire.Message{Kind: wire.Ready, Yes: k.onDisk}, files...); err != nil {
		return err
	}
	_, err = caller.Receive()
	return osutil.Ignore(err, wire.ErrClosed)
}

// keeper works in a file system in memory, which is its working directory. That
// keeps the mounts' options free of odd paths.
type keeper struct {
	*wire.Overlay
	memory *os.File
	onDisk bool   // "state" leads to the host, and is no directory in memory
	marks  string // see chooseState
	idMaps map[ids]*os.File
}

func (k *keeper) upper(name string) string { return "state/" + wire.ChangesDir + "/" + name }

// mountAll returns the paths of the merged views.
func (k *keeper) mountAll() (merged []string, err error) {
	k.makeIDMaps()
	defer osutil.CloseAll(slices.Collect(maps.Values(k.idMaps))...)
	if k.memory, err = mount.TakeNamespace(func() (*os.File, error) { return mount.Tmpfs(k.Disk, k.Owner) }); err != nil {
		return nil, err
	}
	defer k.memory.Close()
	if err := k.memory.Chdir(); err != nil {
		return nil, err
	}
	if err := k.chooseState(); err != nil {
		return nil, err
	}
	// The kernel refuses a work directory that a volatile mount has used.
	if err := errors.Join(osutil.RemoveTree("state/work"), k.mkdir("state/work", 0o700), k.mkdir(k.upper("."), 0o755)); err != nil {
		return nil, err
	}
	for _, v := range k.Volumes {
		if err := k.mountVolume(v); err != nil {
			return nil, err
		}
		merged = append(merged, v.Name)
	}
	return merged, nil
}

func (k *keeper) mountVolume(v wire.Volume) error {
	mode, work := os.FileMode(0o755), "state/work/"+v.Name
	if v.Name == wire.HomeVolume {
		mode = 0o700
	}
	if err := errors.Join(os.Mkdir(v.Name, 0o755), k.mkdir(k.upper(v.Name), mode), k.mkdir(work, 0o700)); err != nil {
		return err
	}
	lower, err := k.lowerLayers(v)
	if err != nil {
		return err
	}
	options := fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s,index=off,%s", strings.Join(lower, ":"), k.upper(v.Name), work, k.marks)
	if k.onDisk { // or each fsync, and the unmounting, would wait for the host's disk
		options += ",volatile"
	}
	if err := unix.Mount("overlay", v.Name, "overlay", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		return fmt.Errorf("mounting an overlay: %w", err)
	}
	if err := k.giveAway(work); err != nil { // so that a caller of sudo can remove it
		return err
	}
	return k.makeMountPoints(v)
}

// makeMountPoints makes the directories that init would make as another user.
func (k *keeper) makeMountPoints(v wire.Volume) error {
	for _, point := range v.Points {
		dir := v.Name
		for name := range strings.SplitSeq(point, "/") {
			dir += "/" + name
			if err := k.mkdir(dir, 0o755); err != nil {
				return fmt.Errorf("making room for the cache at %s: %w", point, osutil.Cause(err))
			}
		}
	}
	return nil
}

// mkdir makes a directory of the command's, unless it is there.
func (k *keeper) mkdir(name string, mode os.FileMode) error {
	if info, err := os.Lstat(name); err == nil && info.IsDir() {
		return nil
	}
	if err := os.Mkdir(filepath.Clean(name), mode); err != nil {
		return err
	}
	return os.Lchown(name, k.Owner.UID, k.Owner.GID)
}

func (k *keeper) giveAway(dir string) error {
	return filepath.WalkDir(dir, func(name string, _ os.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(name, k.Owner.UID, k.Owner.GID)
	})
}
