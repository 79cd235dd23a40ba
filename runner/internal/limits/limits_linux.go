// Package limits bounds the memory, processes and storage of a sandbox: by
// readings everywhere, and by a cgroup where one can be made.
package limits

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/wire"
)

// BytesPerFile is about what the kernel spends on a file, even an empty one.
const BytesPerFile = 1024

// While readings fail, the meter first waits, since a test may close a directory
// for a moment. Then it makes directories readable, and then it gives up.
const (
	unlockAfter = 250 * time.Millisecond
	giveUpAfter = 2 * time.Second
)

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

// Meter tells when a limit has run out.
type Meter struct {
	Plan   *wire.Plan
	Cgroup *Cgroup
	// Disks and Outbox are file systems in memory. Without them, the plan's
	// directories and IPC are the host's.
	Disks  []*os.File
	Outbox *os.File
	// Changes holds the upper layers of overlays that are not in memory.
	Changes *os.File
}

// Watch returns the first limit to run out among the processes that pids lists.
// What cannot be measured is an error, and not nothing.
func (m *Meter) Watch(pids func() []int) (limit wire.Limit, err error) {
	if l := m.Plan.Limits; l.Memory == 0 && l.Disk == 0 && m.Plan.OutboxSize == 0 && m.Cgroup.Path() == "" {
		return "", nil
	}
	var failingSince time.Time
	Poll(func() bool {
		if err == nil {
			failingSince = time.Now()
		}
		failingFor := time.Since(failingSince)
		limit, err = m.Read(pids(), failingFor > unlockAfter)
		return limit != "" || err != nil && failingFor > giveUpAfter
	})
	return limit, err
}

// Read takes one reading. With unlock, it makes directories readable if it must.
func (m *Meter) Read(pids []int, unlock bool) (wire.Limit, error) {
	p := m.Plan
	if limit := m.Cgroup.reached(); limit != "" {
		return limit, nil
	}
	r := reading{unlock: unlock, counted: map[uint64]bool{}}
	var disk, outbox, memory int64
	var onDisk []string
	for _, f := range m.Disks {
		used, _ := r.tmpfs(f)
		disk, memory = disk+used, memory+used
	}
	if m.Changes != nil && p.Limits.Disk > 0 {
		disk, onDisk = disk+r.directory(int(m.Changes.Fd()), ".", 0), append([]string{p.Paths.Workspace}, p.Shared...)
	}
	if m.Outbox != nil {
		outbox, _ = r.tmpfs(m.Outbox)
		memory += outbox
	} else if p.OutboxSize > 0 {
		outbox = r.directory(unix.AT_FDCWD, p.Paths.Outbox, 0)
	}
	if m.Disks == nil && p.Limits.Disk > 0 {
		disk, onDisk = r.directory(unix.AT_FDCWD, p.Paths.Home, 0)+r.directory(unix.AT_FDCWD, p.Paths.Temp, 0), p.Private()
	}
	if p.Limits.Memory > 0 || onDisk != nil {
		deleted, memfds := r.namelessFiles(pids, onDisk)
		disk, memory = disk+deleted, memory+memfds
	}
	if m.Disks != nil && p.Limits.Memory > 0 {
		memory += sharedSegments()
	}
	switch {
	case p.Limits.Disk > 0 && disk > p.Limits.Disk:
		return wire.LimitDisk, nil
	case p.OutboxSize > 0 && outbox > p.OutboxSize:
		return wire.LimitOutbox, nil
	case p.Limits.Memory > 0 && r.exceedsMemory(pids, p.Limits.Memory-memory):
		return wire.LimitMemory, nil
	case r.err != nil:
		return "", fmt.Errorf("the sandbox's use of memory and disk cannot be measured, so its limits cannot be held: %w", r.err)
	}
	return "", nil
}
