package limits

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/proc"
)

// A reading sums what it can, and keeps the first error.
type reading struct {
	unlock  bool
	counted map[uint64]bool // the inodes of deleted files
	err     error
}

// failed notes an error, unless it says that something has just gone.
func (r *reading) failed(err error) bool {
	gone := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ESRCH) || errors.Is(err, unix.ENOTDIR)
	if r.err == nil && !gone {
		r.err = osutil.Cause(err)
	}
	return err != nil
}

// tmpfs returns the bytes in use, if f is on a file system in memory.
func (r *reading) tmpfs(f *os.File) (used int64, ok bool) {
	var stat unix.Statfs_t
	if r.failed(unix.Fstatfs(int(f.Fd()), &stat)) || stat.Type != unix.TMPFS_MAGIC {
		return 0, false
	}
	return max(int64(stat.Blocks-stat.Bfree)*stat.Bsize, int64(stat.Files-stat.Ffree)*BytesPerFile), true
}

// directory sums what is beneath name. It goes by descriptors, so that it follows
// no link that is swapped in, and no path is too long for it.
func (r *reading) directory(parent int, name string, depth int) (total int64) {
	const maxDepth = 1000
	if depth > maxDepth {
		r.failed(fmt.Errorf("directories are nested over %d deep", maxDepth))
		return 0
	}
	handle, err := osutil.File(unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0))
	if r.failed(err) {
		return 0
	}
	open := func() (*os.File, error) {
		return osutil.File(unix.Openat(int(handle.Fd()), ".", unix.O_RDONLY|unix.O_CLOEXEC, 0))
	}
	dir, err := open()
	if errors.Is(err, unix.EACCES) && r.unlock && unix.Chmod(osutil.Path(handle), 0o700) == nil {
		dir, err = open()
	}
	if handle.Close(); r.failed(err) {
		return 0
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	r.failed(err)
	for _, name := range names {
		var stat unix.Stat_t
		if r.failed(unix.Fstatat(int(dir.Fd()), name, &stat, unix.AT_SYMLINK_NOFOLLOW)) {
			continue
		}
		if total += max(stat.Blocks*512, BytesPerFile); stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			total += r.directory(int(dir.Fd()), name, depth+1)
		}
	}
	return total
}

// namelessFiles sums the files that only an open descriptor or a mapping keeps:
// those that were deleted from dirs, and memfds.
func (r *reading) namelessFiles(pids []int, dirs []string) (deleted, memfds int64) {
	countedMemfds := map[uint64]bool{}
	for _, pid := range pids {
		paths, err := proc.Descriptors(pid)
		r.failedAt(pid, err)
		for _, path := range paths {
			// A target may be too long to read, and is then not the host's.
			target, err := os.Readlink(path)
			tooLong := errors.Is(err, unix.ENAMETOOLONG)
			var stat unix.Stat_t
			switch {
			case !tooLong && (r.failedAt(pid, err) || !strings.HasSuffix(target, " (deleted)")):
			case r.failedAt(pid, unix.Stat(path, &stat)) || stat.Nlink > 0:
			case strings.HasPrefix(target, "/memfd:") && !countedMemfds[stat.Ino]:
				memfds, countedMemfds[stat.Ino] = memfds+stat.Blocks*512, true
			case dirs != nil && (tooLong || osutil.WithinAny(target, dirs)) && !r.counted[stat.Ino]:
				deleted, r.counted[stat.Ino] = deleted+stat.Blocks*512, true
			}
		}
	}
	if dirs != nil {
		deleted += r.mappedFiles(pids, dirs)
	}
	return deleted, memfds
}

// mappedFiles sums the deleted files that are not open, as far as they are mapped.
func (r *reading) mappedFiles(pids []int, dirs []string) (total int64) {
	sizes := map[uint64]int64{}
	for _, pid := range pids {
		table, err := os.ReadFile(proc.Path(pid, "maps"))
		r.failedAt(pid, err)
		for line := range strings.Lines(string(table)) {
			if _, path, _ := strings.Cut(line, " /"); !strings.HasSuffix(line, " (deleted)\n") || !osutil.WithinAny("/"+path, dirs) {
				continue
			}
			var start, end, offset, inode uint64
			var rights, device string
			if _, err := fmt.Sscanf(line, "%x-%x %s %x %s %d", &start, &end, &rights, &offset, &device, &inode); !r.failed(err) && !r.counted[inode] {
				sizes[inode] = max(sizes[inode], int64(min(offset+end-start, 1<<40)))
			}
		}
	}
	for _, size := range sizes {
		total += size
	}
	return total
}

// failedAt is failed for an entry of /proc, which closes while its process exits.
func (r *reading) failedAt(pid int, err error) bool {
	if errors.Is(err, fs.ErrPermission) {
		if size, _ := sumOf(pid, "status", "VmSize"); size == 0 {
			return true
		}
	}
	return r.failed(err)
}

func (r *reading) exceedsMemory(pids []int, limit int64) bool {
	// The quick figure counts a page once for each process that has it. The
	// exact one is slow, and where it cannot be read the quick one stands.
	var total int64
	quick := make([]int64, len(pids))
	for i, pid := range pids {
		var err error
		quick[i], err = sumOf(pid, "status", "RssAnon", "RssShmem", "VmSwap")
		r.failed(err)
		total += quick[i]
	}
	for i := 0; i < len(pids) && total > limit; i++ {
		if exact, err := sumOf(pids[i], "smaps_rollup", "Pss_Anon", "Pss_Shmem", "SwapPss"); !errors.Is(err, fs.ErrPermission) {
			total -= quick[i] - exact
		}
	}
	return total > limit
}

func sumOf(pid int, table string, kilobytes ...string) (total int64, err error) {
	data, err := proc.Read(pid, table)
	for _, name := range kilobytes {
		total += proc.Field(data, name) << 10
	}
	return total, err
}

// sharedSegments sums the System V memory, which outlives those who map it.
func sharedSegments() (total int64) {
	const residentColumn = 14
	table, _ := os.ReadFile("/proc/sysvipc/shm")
	for line := range strings.Lines(string(table)) {
		if columns := strings.Fields(line); len(columns) > residentColumn {
			resident, _ := strconv.ParseInt(columns[residentColumn], 10, 64) // 0 for the heading
			total += resident
		}
	}
	return total
}
