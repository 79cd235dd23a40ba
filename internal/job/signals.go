package job

import (
	"context"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fumehood/fumehood/runner"
)

// A runner that cancels a job allows 7.5 s before its next signal. The command
// gets the first part of that, the note on the pull request the next, and
// revoking tokens the rest.
const (
	commandGrace  = 4 * time.Second
	farewellGrace = 1500 * time.Millisecond
)

// cancellation is what the job knows of the signals that ask it to stop.
type cancellation struct {
	signal  atomic.Int32                   // the first to arrive
	running atomic.Pointer[runner.Sandbox] // where to pass it on
}

// watchSignals turns a signal into a cancellation until the job ends.
func (j *job) watchSignals(ctx context.Context) (stop func()) {
	// Caught, SIGPIPE becomes a write error. Otherwise a reader that goes away
	// would end the process before it revokes its tokens.
	pipes := make(chan os.Signal, 1)
	signal.Notify(pipes, syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	done := make(chan struct{})
	go func() {
		select {
		case sig := <-signals:
			j.cancelled.signal.Store(int32(sig.(syscall.Signal)))
		case <-done:
			return
		}
		j.Log.GiveUpOnStall()
		// SIGTERM whatever came: a command in a script's background ignores SIGINT.
		if sandbox := j.cancelled.running.Load(); sandbox != nil && sandbox.Signal(syscall.SIGTERM) == nil {
			select {
			case <-signals:
			case <-time.After(commandGrace):
			case <-ctx.Done():
			}
		}
		j.abort(j.cancelled.stop(0))
	}()
	return func() { close(done) }
}

// stop returns the end of a cancelled run, or nil if there was no signal. A
// status of the command's own choosing is kept.
func (c *cancellation) stop(status int) error {
	sig := syscall.Signal(c.signal.Load())
	if sig == 0 {
		return nil
	}
	if status == 0 || status == 128+int(syscall.SIGTERM) {
		status = 128 + int(sig)
	}
	return failed(status, "the run was cancelled (%v)", sig)
}
