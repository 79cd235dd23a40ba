package record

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
	commandGrace = 4 * time.Second
	// NoticeGrace is the part for the note.
	NoticeGrace = 1500 * time.Millisecond
)

// signals is what is known of the signals that ask the run to stop.
type signals struct {
	first   atomic.Int32
	running atomic.Pointer[runner.Sandbox] // where to pass it on
}

// WatchSignals turns a signal into the end of the run, until stop is called.
func (r *Record) WatchSignals(ctx context.Context) (stop func()) {
	// Caught, SIGPIPE becomes a write error. Otherwise a reader that goes away
	// would end the process before it revokes its tokens.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	done := make(chan struct{})
	go func() {
		select {
		case sig := <-signals:
			r.signals.first.Store(int32(sig.(syscall.Signal)))
		case <-done:
			return
		}
		r.Log.GiveUpOnStall()
		// SIGTERM whatever came: a command in a script's background ignores SIGINT.
		if sandbox := r.signals.running.Load(); sandbox != nil && sandbox.Signal(syscall.SIGTERM) == nil {
			select {
			case <-signals:
			case <-time.After(commandGrace):
			case <-ctx.Done():
			}
		}
		r.abort(r.Cancelled(0))
	}()
	return func() { close(done) }
}

// Run runs a command that is to be told of a cancellation, and given time for it.
func (r *Record) Run(ctx context.Context, sandbox *runner.Sandbox, command runner.Command) (runner.Result, error) {
	r.signals.running.Store(sandbox)
	defer r.signals.running.Store(nil)
	return sandbox.Run(ctx, command)
}

// Cancelled returns the end of a cancelled run, or nil if there was no signal.
// A status of the command's own choosing is kept.
func (r *Record) Cancelled(status int) error {
	sig := syscall.Signal(r.signals.first.Load())
	if sig == 0 {
		return nil
	}
	if status == 0 || status == 128+int(syscall.SIGTERM) {
		status = 128 + int(sig)
	}
	return Failed(status, "the run was cancelled (%v)", sig)
}
