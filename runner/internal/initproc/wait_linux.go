package initproc

import (
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A program costs five stops, and waking the tracer for each takes longer than
// handling it. So while stops come in a storm, the tracer watches for the next
// instead of sleeping, and gives way to any thread that wants its core.
const (
	stormGap   = 1500 * time.Microsecond
	stormAfter = 10
)

// waiter waits for the next stop or exit of any tracee.
type waiter struct {
	quick int // how many in a row came within stormGap
}

func (w *waiter) next(options int) (tid int, status unix.WaitStatus, err error) {
	const anyChild = ^uintptr(0)
	began := time.Now()
	for w.quick > stormAfter && runtime.NumCPU() > 1 && time.Since(began) < stormGap {
		found, _, errno := unix.RawSyscall6(unix.SYS_WAIT4, anyChild, uintptr(unsafe.Pointer(&status)), uintptr(options|unix.WNOHANG), 0, 0, 0)
		if errno != 0 {
			break
		} else if found != 0 {
			return int(found), status, nil
		}
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
	tid, err = unix.Wait4(-1, &status, options, nil)
	if w.quick++; tid == 0 || time.Since(began) > stormGap {
		w.quick = 0
	}
	return tid, status, err
}
