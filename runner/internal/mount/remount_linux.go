package mount

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// remountTree is Restrict for kernels before 5.12, which change one mount at a time.
func remountTree(top *os.File, attributes uint64, recursive bool) error {
	if err := remount(top, attributes); err != nil || !recursive {
		return err
	}
	id, err := idOf(top)
	if err != nil {
		return err
	}
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return err
	}
	beneath, err := mountsBeneath(string(table), id)
	if err != nil {
		return err
	}
	for name, ids := range beneath {
		if err := remountAt(top, name, ids, attributes); err != nil {
			return fmt.Errorf("the mount at %s in it: %w", name, err)
		}
	}
	return nil
}

// remountAt passes over a mount that another covers, since nobody can reach it.
func remountAt(top *os.File, name string, ids []string, attributes uint64) error {
	mount, err := osutil.File(openBeneath(top, name))
	if err != nil {
		return osutil.Ignore(err, unix.ENOENT)
	}
	defer mount.Close()
	if id, err := idOf(mount); err != nil || !slices.Contains(ids, id) {
		return err
	}
	return remount(mount, attributes)
}

func remount(mount *os.File, attributes uint64) error {
	var stat unix.Statfs_t
	if err := unix.Fstatfs(int(mount.Fd()), &stat); err != nil {
		return err
	}
	// These four have the same values in statfs, in attributes and in mount's flags.
	const restrictions = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC
	flags := (uintptr(stat.Flags) | uintptr(attributes)) & restrictions
	return unix.Mount("", osutil.Path(mount), "", unix.MS_REMOUNT|unix.MS_BIND|flags, "")
}

// idOf does not ask /proc/self/fdinfo, which is closed to a user's init, since that is not dumpable.
func idOf(mount *os.File) (string, error) {
	var stat unix.Statx_t
	err := unix.Statx(int(mount.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_MNT_ID, &stat)
	if err == nil && stat.Mask&unix.STATX_MNT_ID == 0 {
		err = errors.New("kernels before Linux 5.8 do not tell a mount's number")
	}
	return fmt.Sprint(stat.Mnt_id), err
}

// mountsBeneath returns the numbers of the mounts beneath top, by their path from it.
func mountsBeneath(mountinfo, top string) (map[string][]string, error) {
	points, children := map[string]string{}, map[string][]string{}
	for line := range strings.Lines(mountinfo) {
		if fields := strings.Split(line, " "); len(fields) > 4 {
			points[fields[0]], children[fields[1]] = unescape(fields[4]), append(children[fields[1]], fields[0])
		}
	}
	if points[top] == "" {
		return nil, errors.New("the kernel does not list the mount")
	}
	found := map[string][]string{}
	for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
		for _, id := range children[queue[0]] {
			name := strings.TrimPrefix(points[id], strings.TrimSuffix(points[top], "/"))
			found[name], queue = append(found[name], id), append(queue, id)
		}
		delete(children, queue[0]) // a namespace's first mount is its own parent
	}
	return found, nil
}

// unescape undoes the \040 and its like in a path of mountinfo.
var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
