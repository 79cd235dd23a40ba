package broker

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
)

// Sizes of an event's text.
const (
	maxLabel  = 500
	maxDetail = 16 << 10
)

// recorder puts events on record. Once that fails, or the run is over, it is
// closed and nothing more passes.
type recorder struct {
	config   Config
	stopOnce sync.Once

	mu       sync.Mutex
	closed   bool
	reported map[Event]bool
}

func (r *recorder) record(e Event) error {
	e.Subject, e.Reason = r.clip(e.Subject, maxLabel), r.clip(e.Reason, maxLabel)
	e.CallID, e.Detail = r.clip(e.CallID, maxLabel), r.clip(e.Detail, maxDetail)
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		if err := r.config.OnEvent(e); err != nil {
			r.closed = true
			r.stop(err)
		}
	}
	if r.closed {
		return Refuse(http.StatusForbidden, "the request cannot be recorded, so it is refused")
	}
	return nil
}

func (r *recorder) recordOnce(e Event) error {
	r.mu.Lock()
	repeated := r.reported[e]
	if len(r.reported) < 1000 && len(e.Subject) < maxLabel {
		r.reported[e] = true
	}
	r.mu.Unlock()
	if repeated {
		return nil
	}
	return r.record(e)
}

// clip redacts first and cuts after, lest a cut leave part of a secret.
func (r *recorder) clip(s string, size int) string {
	if s == "" {
		return ""
	}
	text, _ := r.config.Redactor.Redact(s)
	if s = text.String(); len(s) > size {
		s = fmt.Sprintf("%s… (%d more bytes)", s[:size], len(s)-size)
	}
	return strings.ToValidUTF8(s, "\ufffd")
}

func (r *recorder) stop(cause error) { r.stopOnce.Do(func() { r.config.Stop(cause) }) }

// stopOnPanic ends the run for what was recovered, if anything: the request
// may have taken effect half-way, and net/http would hide that and go on.
func (r *recorder) stopOnPanic(cause any) {
	if cause == nil || cause == http.ErrAbortHandler { //nolint:errorlint // it is thrown as it is
		return
	}
	err := fmt.Errorf("the broker failed, which is a bug in Fumehood: %s", r.clip(fmt.Sprint(cause), maxLabel))
	defer r.stop(err) // even if it is the record that panics
	defer r.close()
	_ = r.record(Event{Kind: Failed, Service: "broker", Subject: "panic", Reason: err.Error()})
}

func (r *recorder) isClosed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.closed
}

func (r *recorder) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
}
