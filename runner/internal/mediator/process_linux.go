package mediator

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/proc"
)

// inside reports whether the task is in the sandbox: whether one of our
// threads traces it.
func inside(t proc.Task) bool { return t.Tracer != 0 && unix.Tgkill(os.Getpid(), t.Tracer, 0) == nil }

// processes lists the sandbox's processes.
func processes() []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if t, err := proc.Status(pid); err == nil && inside(t) {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func (c *call) isOwnProcess(pid int) bool {
	return pid > 0 && !errors.Is(unix.Tgkill(pid, int(c.TID), 0), unix.ESRCH)
}

func kill(c *call) error {
	target, signal := c.int(0), unix.Signal(c.int(1))
	if c.isOwnProcess(target) {
		return errContinue
	}
	if target > 0 {
		return signalProcess(target, signal)
	}
	group := -target
	if target == 0 {
		group, _ = unix.Getpgid(int(c.TID))
	}
	var result error = unix.ESRCH
	for _, pid := range processes() {
		its, _ := unix.Getpgid(pid)
		meant := its == group
		if target == -1 { // everyone else
			meant = !c.isOwnProcess(pid)
		}
		if meant && signalProcess(pid, signal) == nil {
			result = nil
		}
	}
	return result
}

// signalProcess signals pid if it is in the sandbox. The pidfd, taken before
// the check, keeps the signal from a later owner of the number.
func signalProcess(pid int, signal unix.Signal) error {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return unix.ESRCH
	}
	defer unix.Close(pidfd)
	t, err := proc.Status(pid)
	switch {
	case err != nil:
		return err
	case inside(t):
		return unix.PidfdSendSignal(pidfd, signal, nil, 0)
	case t.Zombie: // no longer traced, and past receiving anything
		return nil
	}
	return unix.EPERM
}

// killThread signals a thread of the caller's own process.
func killThread(c *call, tid, signal int) error {
	if tid == int(c.TID) && c.Number == unix.SYS_TKILL {
		return errContinue
	}
	caller, err := proc.Status(int(c.TID))
	if err != nil || c.waiting() != nil {
		return unix.ESRCH
	}
	if err := unix.Tgkill(caller.PID, tid, unix.Signal(signal)); !errors.Is(err, unix.ESRCH) {
		return err
	}
	return unix.EPERM
}

// schedulingCalls are the calls that change how a task is scheduled, each with
// the argument that names the task.
func schedulingCalls() map[uint32]int {
	return map[uint32]int{
		unix.SYS_SETPRIORITY: 1, unix.SYS_IOPRIO_SET: 1,
		unix.SYS_SCHED_SETAFFINITY: 0, unix.SYS_SCHED_SETATTR: 0,
		unix.SYS_SCHED_SETPARAM: 0, unix.SYS_SCHED_SETSCHEDULER: 0,
	}
}

// schedule lets the sandbox reschedule its own tasks. These calls take no
// pidfd, so a task that ends just now and whose id is reused at once could
// leave an outsider reniced; nothing worse.
func schedule(tid int) error {
	t, err := proc.Status(tid)
	if err != nil {
		return err
	}
	if !inside(t) {
		return unix.EPERM
	}
	return errContinue
}
