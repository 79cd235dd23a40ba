package osutil

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// A new Go runtime has a thread that wakes every 20 µs, which is a fifth of the
// CPU time of a process as short as ours. How late a timer may fire is inherited,
// and so can be set only by the parent. If it cannot be set, time alone is lost.
const (
	looseSlack = 500 * time.Microsecond
	usualSlack = 50 * time.Microsecond
)

// WithLooseTimers lets the timers of a process that start starts fire a little late.
func WithLooseTimers(start func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setSlack(looseSlack)
	defer setSlack(0) // which means as it was when the thread began
	return start()
}

// UseUsualTimers undoes that for this thread, and for what it executes.
func UseUsualTimers() { setSlack(usualSlack) }

func setSlack(slack time.Duration) { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) }
