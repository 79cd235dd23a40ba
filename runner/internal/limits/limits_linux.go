// Package limits bounds the memory and storage of a sandbox.
package limits

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/proc"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// BytesPerFile is about what the kernel spends on a file, even an empty one.
const BytesPerFile = 1024

// Poll takes readings until one reports true: every 20 ms, unless they take long.
func Poll(done func() bool) {
	const interval = 20 * time.Millisecond
	for pause := interval; ; {
		time.Sleep(pause)
		began := time.Now()
		if done() {
			return
		}
		pause = min(max(interval, 50*time.Since(began)), time.Second)
	}
}

// Meter holds the limits on memory and storage by readings.
type Meter struct {
	Plan *wire.Plan
	// Disks and Outbox are file systems in memory. Without them, the plan's
	// directories are on the host's disk, and IPC is the host's too.
	Disks  []*os.File
	Outbox *os.File
}

// Watch returns the first limit to run out among the processes that pids lists.
func (m *Meter) Watch(pids func() []int) (limit wire.Limit) {
	p := m.Plan
	if p.Limits.Memory > 0 || p.Limits.Disk > 0 || p.OutboxSize > 0 {
		Poll(func() bool {
			if limit = m.Storage(); limit == "" && p.Limits.Memory > 0 && m.exceedsMemory(pids(), p.Limits.Memory) {
				limit = wire.LimitMemory
			}
			return limit != ""
		})
	}
	return limit
}

// Storage returns the limit on files that has run out, if any.
func (m *Meter) Storage() wire.Limit {
	p := m.Plan
	disk, outbox := usage(m.Disks...), usage(m.Outbox)
	if m.Disks == nil {
		disk, outbox = walkUsage(p.Paths.Home)+walkUsage(p.Paths.Temp), walkUsage(p.Paths.Outbox)
	}
	switch {
	case p.Limits.Disk > 0 && disk > p.Limits.Disk:
		return wire.LimitDisk
	case p.OutboxSize > 0 && outbox > p.OutboxSize:
		return wire.LimitOutbox
	}
	return ""
}

func usage(filesystems ...*os.File) (total int64) {
	for _, f := range filesystems {
		var stat unix.Statfs_t
		if f != nil && unix.Fstatfs(int(f.Fd()), &stat) == nil {
			total += max(int64(stat.Blocks-stat.Bfree)*stat.Bsize, int64(stat.Files-stat.Ffree)*BytesPerFile)
		}
	}
	return total
}

func walkUsage(dir string) (total int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat unix.Stat_t
		if unix.Lstat(path, &stat) == nil {
			total += max(stat.Blocks*512, BytesPerFile)
		}
		return nil
	})
	return total
}

func (m *Meter) exceedsMemory(pids []int, limit int64) bool {
	files := usage(m.Disks...) + usage(m.Outbox) + namelessFiles(pids)
	if m.Disks != nil {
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
	data, err := proc.Read(pid, table)
	for _, name := range kilobytes {
		total += proc.Field(data, name) << 10
	}
	return total, err
}

// namelessFiles sums the open memfds, which hold memory without mapping it.
func namelessFiles(pids []int) (total int64) {
	counted := map[uint64]bool{}
	for _, pid := range pids {
		dir := proc.Path(pid, "fd/")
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
