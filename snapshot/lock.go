package snapshot

import (
	"context"
	"errors"
	"time"
)

// Locks are flock(2) on the store's own files and directories: the kernel
// drops them when their process dies, and taking one needs no disk space.
type lockMode int

const (
	shared lockMode = iota
	exclusive
)

var errLocked = errors.New("locked")

// lock polls, because a flock that blocks cannot be cancelled.
func lock(ctx context.Context, path string, mode lockMode) (unlock func(), err error) {
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if unlock, err = tryLock(path, mode); !errors.Is(err, errLocked) {
			return unlock, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}
