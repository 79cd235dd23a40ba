package broker

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/fumehood/fumehood/redact"
)

// Sizes of an event's text.
const (
	maxLabel  = 500
	maxDetail = 16 << 10
)

var errShut = errors.New("the run is over")

// door is what all routes share: the record, the masks and the way out.
type door struct {
	redactor, known *redact.Redactor
	transport       http.RoundTripper
	memory          *semaphore.Weighted
	onEvent         func(Event) error
	onStop          func(error)
	stopOnce        sync.Once

	mu       sync.Mutex
	broken   error
	reported map[Event]bool
}

// record reports an event. Its caller must not go on after an error.
func (d *door) record(e Event) error {
	e.Subject, e.Reason = d.clip(e.Subject, maxLabel), d.clip(e.Reason, maxLabel)
	e.CallID, e.Detail = d.clip(e.CallID, maxLabel), d.clip(e.Detail, maxDetail)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.broken == nil {
		if d.broken = d.onEvent(e); d.broken != nil {
			d.stop(d.broken)
		}
	}
	if d.broken != nil {
		return refuse(http.StatusForbidden, "the request cannot be recorded, so it is refused")
	}
	return nil
}

// recordOnce is for what an agent repeats in each request of a conversation.
func (d *door) recordOnce(e Event) error {
	d.mu.Lock()
	repeated := d.reported[e]
	if d.reported == nil {
		d.reported = map[Event]bool{}
	}
	if len(d.reported) < 1000 && len(e.Subject) < maxLabel {
		d.reported[e] = true
	}
	d.mu.Unlock()
	if repeated {
		return nil
	}
	return d.record(e)
}

// clip redacts first and cuts after, lest a cut leave part of a secret.
func (d *door) clip(s string, size int) string {
	if s == "" {
		return ""
	}
	text, _ := d.redactor.Redact(s)
	if s = text.String(); len(s) > size {
		s = fmt.Sprintf("%s… (%d more bytes)", s[:size], len(s)-size)
	}
	return strings.ToValidUTF8(s, "\ufffd")
}

func (d *door) stop(cause error) { d.stopOnce.Do(func() { d.onStop(cause) }) }

// stopOnPanic ends the run if a handler panics: the request may have taken
// effect half-way, and net/http would hide that and go on.
func (d *door) stopOnPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	if cause != http.ErrAbortHandler { //nolint:errorlint // it is thrown as it is
		err := fmt.Errorf("the broker failed, which is a bug in Fumehood: %s", d.clip(fmt.Sprint(cause), maxLabel))
		defer d.stop(err) // even if it is the record that panics
		defer d.shut()
		_ = d.record(Event{Kind: Failed, Service: "broker", Subject: "panic", Reason: err.Error()})
	}
	panic(http.ErrAbortHandler)
}

func (d *door) isShut() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.broken != nil
}

func (d *door) shut() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.broken = errShut
}

// learn makes a real credential a known secret. One too short to mask, such as
// a local gateway's dummy key, is no secret.
func (d *door) learn(name, value string) { _ = d.redactor.AddSecret(name, value) }
