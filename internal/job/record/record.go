// Package record is what a run says and keeps: its log, audit trail, report and
// result directory. Every step of a job writes to the one [Record], which
// redacts all that it is given (P4), and through which any of them can stop the run.
package record

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/redact"
)

// Record is the record of one run.
type Record struct {
	Log      *actions.Log
	Redactor *redact.Redactor
	// Report becomes report.json and the step's summary. It is redacted, so
	// steps write to it and decide nothing by it.
	Report audit.Report
	// Terminal is locked while a question is on it, and holds the streams back.
	Terminal sync.RWMutex

	dir          string
	files        []*os.File
	logFile      *actions.Log
	audit        *audit.Log
	blockOnAlert bool
	masks        masks

	abort    context.CancelCauseFunc
	signals  signals
	cleanUps []func() error
}

// New begins a record, which is kept nowhere until Open. The context ends when
// the run is aborted, with the reason as its cause.
func New(ctx context.Context, log *actions.Log, redactor *redact.Redactor) (context.Context, *Record) {
	r := &Record{Log: log, Redactor: redactor, audit: audit.NewLog(io.Discard, redactor)}
	r.Report.Started, r.masks.Masks, r.masks.refused = time.Now(), redactor.WithMasks(), map[string]bool{}
	ctx, r.abort = context.WithCancelCause(ctx)
	return ctx, r
}

// Abort stops the run. The first cause counts.
func (r *Record) Abort(cause error) { r.abort(cause) }

// Text redacts s.
func (r *Record) Text(s string) redact.Text { return r.Redactor.Sprintf("%s", s) }

// Say writes a message of Fumehood's own to the log.
func (r *Record) Say(level actions.Level, format string, args ...any) {
	r.Log.Say(level, r.Redactor.Sprintf(format, args...))
}

// Note says something now, and again in the report and the summary.
func (r *Record) Note(level actions.Level, format string, args ...any) {
	text := r.Redactor.Sprintf(format, args...)
	r.Report.Notes = append(r.Report.Notes, text)
	r.Log.Say(level, text)
}

// Learn makes a value known to the redactor. One that is too short to mask is
// no credential of any service, and is passed over.
func (r *Record) Learn(name, value string) { _ = r.Redactor.AddSecret(name, value) }

// Add puts an event on record (P5), and stops the run if that fails.
func (r *Record) Add(e audit.Event) { _ = r.AddOrStop(e) }

// AddOrStop also returns why the run stops, to a caller that must not go on.
func (r *Record) AddOrStop(e audit.Event) (err error) {
	defer func() {
		if err != nil {
			r.abort(err)
		}
	}()
	defer Recover(&err)
	if err = r.audit.Record(r.masks.inEvent(e)); err == nil && e.Alert != "" && r.blockOnAlert {
		return Blocked("on-alert is block, and there was an alert of %s: %s", e.Alert.Title(), e.Subject)
	}
	return err
}

// Totals sums up the events so far.
func (r *Record) Totals() audit.Totals { return r.audit.Totals() }

// Masked puts on record that a secret was masked in source.
func (r *Record) Masked(source string, f redact.Finding) {
	e := audit.Event{Kind: audit.Redaction, Subject: f.Rule, Source: source}
	if f.Known {
		e.Alert = audit.SecretLeaving
	}
	r.Add(e)
}

func (r *Record) masksOf(source string) redact.Option {
	return redact.OnFinding(func(f redact.Finding) { r.Masked(source, f) })
}

// Scanned redacts text that a sandbox made, and records what it masks.
func (r *Record) Scanned(source, text string) redact.Text {
	clean, _ := r.masks.Redact(text, r.masksOf(source))
	return clean
}

// Stream returns the way from one of a sandbox's streams to show and to log.txt.
func (r *Record) Stream(name string, show func(redact.Text) error) io.WriteCloser {
	return recovering{r.masks.NewTextWriter(func(text redact.Text) error {
		r.Terminal.RLock()
		defer r.Terminal.RUnlock()
		return errors.Join(r.logFile.Out(text), show(text))
	}, r.masksOf(name))}
}

// recovering is for a writer that hostile bytes reach on another's goroutine.
type recovering struct{ io.WriteCloser }

func (w recovering) Write(p []byte) (n int, err error) {
	defer Recover(&err)
	return w.WriteCloser.Write(p)
}

// AtExit has CleanUp call cleanUp, the latest first.
func (r *Record) AtExit(cleanUp func() error) { r.cleanUps = append(r.cleanUps, cleanUp) }

// AtExitAside is AtExit for what mostly waits, and that no later clean-up depends on.
func (r *Record) AtExitAside(cleanUp func() error) {
	once := sync.OnceValue(func() error { return Try(cleanUp) })
	r.cleanUps = slices.Insert(r.cleanUps, 0, once)
	r.AtExit(func() error {
		go once() //nolint:errcheck // asked for again at the end
		return nil
	})
}

// CleanUp removes what the steps made.
func (r *Record) CleanUp() {
	for _, cleanUp := range slices.Backward(r.cleanUps) {
		if err := Try(cleanUp); err != nil {
			r.Note(actions.Warning, "cleaning up: %v", err)
		}
	}
	r.abort(nil)
}
