package record

import (
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/fumehood/fumehood/internal/audit"
)

// The exit statuses that are Fumehood's own, and not the command's.
const (
	StatusGate      = 122
	StatusBlocked   = 123
	StatusLimit     = 124
	StatusCannotRun = 125
)

// A Stop is an error that knows how the run ends. Any other error means that
// Fumehood could not run or publish.
type Stop struct {
	Outcome audit.Outcome
	Status  int
	Reason  error
}

func (s *Stop) Error() string { return s.Reason.Error() }
func (s *Stop) Unwrap() error { return s.Reason }

// Blocked ends a run that the policy or a secret forbids.
func Blocked(format string, args ...any) error {
	return &Stop{audit.Blocked, StatusBlocked, fmt.Errorf(format, args...)}
}

// OverLimit ends a run in which a limit ran out.
func OverLimit(format string, args ...any) error {
	return &Stop{audit.Limit, StatusLimit, fmt.Errorf(format, args...)}
}

// Failed ends a run whose command failed.
func Failed(status int, format string, args ...any) error {
	return &Stop{audit.Failed, status, fmt.Errorf(format, args...)}
}

// Recover turns a panic into an error, when it is deferred. The run then ends as any
// other does: with its tokens revoked, and the message redacted.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("a bug in Fumehood; please report it: %v\n%s", cause, debug.Stack())
	}
}

// Try calls f under Recover.
func Try(f func() error) (err error) {
	defer Recover(&err)
	return f()
}

// Go calls f in the background, under Recover. The result waits for it.
func Go[T any](f func() (T, error)) (wait func() (T, error)) {
	wait = sync.OnceValues(func() (_ T, err error) {
		defer Recover(&err)
		return f()
	})
	go wait() //nolint:errcheck // the caller asks again
	return wait
}
