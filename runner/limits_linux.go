package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// tmpfsSlack is the room beyond a limit in which we notice that it is passed.
	tmpfsSlack = 1 << 20
	// bytesPerFile is about what the kernel spends on a file, even an empty one.
	bytesPerFile = 1024
	// meterInterval is the time between readings, unless they take long.
	meterInterval = 20 * time.Millisecond
)

// meter holds the limits on memory and storage without cgroups, which hosted
// runners do not delegate and which would be a change to the host.
type meter struct {
	disks  []*os.File // file systems in memory
	outbox *os.File
	state  string // in the Landlock tier, a directory instead of those
}

func (m *meter) watch(p *plan, t *tracer) {
	if p.Limits.Memory == 0 && p.Limits.Disk == 0 && p.OutboxSize == 0 {
		return
	}
	for pause := meterInterval; ; {
		time.Sleep(pause)
		began := time.Now()
		limit := m.storageLimit(p)
		if limit == "" && p.Limits.Memory > 0 && m.exceedsMemory(t.pids(), p.Limits.Memory) {
			limit = LimitMemory
		}
		if limit != "" {
			t.stop(limit)
			return
		}
		pause = min(max(meterInterval, 50*time.Since(began)), time.Second)
	}
}

func (m *meter) storageLimit(p *plan) Limit {
	disk, outbox := usage(m.disks...), usage(m.outbox)
	if m.state != "" {
		disk, outbox = walkUsage(p.Paths.Home)+walkUsage(p.Paths.Temp), walkUsage(p.Paths.Outbox)
	}
	switch {
	case p.Limits.Disk > 0 && disk > p.Limits.Disk:
		return LimitDisk
	case p.OutboxSize > 0 && outbox > p.OutboxSize:
		return LimitOutbox
	}
	return ""
}

func usage(filesystems ...*os.File) (total int64) {
	for _, f := range filesystems {
		var stat unix.Statfs_t
		if f != nil && unix.Fstatfs(int(f.Fd()), &stat) == nil {
			total += max(int64(stat.Blocks-stat.Bfree)*stat.Bsize, int64(stat.Files-stat.Ffree)*bytesPerFile)
		}
	}
	return total
}

func walkUsage(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) == nil {
			total += max(stat.Blocks*512, bytesPerFile)
		}
		return nil
	})
	return total
}

func (m *meter) exceedsMemory(pids []int, limit int64) bool {
	files := usage(m.disks...) + usage(m.outbox) + namelessFiles(pids)
	if m.state == "" {
		files += sharedSegments()
	}
	// The quick figure counts a page once for each process that has it. The
	// exact one is slow, and a process can keep it from an init without rights.
	total, quick := files, make([]int64, len(pids))
	for i, pid := range pids {
		quick[i], _ = sumOf(pid, "status", "RssAnon", "RssShmem", "VmSwap")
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
	data, err := readProc(pid, table)
	for _, name := range kilobytes {
		total += field(data, name) << 10
	}
	return total, err
}

// namelessFiles sums the open memfds, which hold memory without mapping it.
func namelessFiles(pids []int) (total int64) {
	counted := map[uint64]bool{}
	for _, pid := range pids {
		dir := procPath(pid, "fd/")
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			var stat unix.Stat_t
			if target, _ := os.Readlink(dir + entry.Name()); strings.HasPrefix(target, "/memfd:") && unix.Stat(dir+entry.Name(), &stat) == nil && !counted[stat.Ino] {
				total, counted[stat.Ino] = total+stat.Blocks*512, true
			}
		}
	}
	return total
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
