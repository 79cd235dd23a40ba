package job

import (
	"errors"
	"fmt"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/outbox"
)

// The exit statuses that are Fumehood's own, and not the command's.
const (
	statusBlocked   = 123
	statusLimit     = 124
	statusCannotRun = 125
)

// A stop is an error that knows how the run ends. Any other error means that
// Fumehood could not run or publish.
type stop struct {
	outcome audit.Outcome
	status  int
	reason  error
}

func (s *stop) Error() string { return s.reason.Error() }
func (s *stop) Unwrap() error { return s.reason }

func blocked(format string, args ...any) error {
	return &stop{audit.Blocked, statusBlocked, fmt.Errorf(format, args...)}
}

func overLimit(format string, args ...any) error {
	return &stop{audit.Limit, statusLimit, fmt.Errorf(format, args...)}
}

func failed(status int, format string, args ...any) error {
	return &stop{audit.Failed, status, fmt.Errorf(format, args...)}
}

func asStop(err error) *stop {
	if s, ok := errors.AsType[*stop](err); ok {
		return s
	}
	switch {
	case is[*forge.Skip](err):
		return &stop{audit.Skipped, 0, err}
	case is[*outbox.Blocked](err):
		return &stop{audit.Blocked, statusBlocked, err}
	case is[*outbox.TooLarge](err), is[*broker.LimitError](err), errors.Is(err, audit.ErrFull):
		return &stop{audit.Limit, statusLimit, err}
	}
	return &stop{audit.Error, statusCannotRun, err}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
