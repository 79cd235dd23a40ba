package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// windDown is how long an interrupted command may take to end. It needs longer
// only if nothing reads its output.
const windDown = 3 * time.Second

// interruptible runs work with a context that a signal ends. The command's
// status is then the one that a shell gives for that signal.
func interruptible(ctx context.Context, work func(context.Context) error) error {
	signals := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- work(ctx) }()
	select {
	case err := <-ended:
		return err
	case received := <-signals:
		cancel()
		select {
		case <-ended:
		case <-time.After(windDown):
		}
		return exitWith(128 + received.(syscall.Signal))
	}
}
