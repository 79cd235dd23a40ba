package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/redact"
)

// outcome is how a job ends.
type outcome struct {
	kind   audit.Outcome
	status int
	reason string

	shown     redact.Text // a review that was not posted
	tally     *tally      // nil without a review
	delivered bool        // the review was posted or shown, although the job failed
	commit    string      // that was reviewed; empty for the pull request's head

	unapproved   bool // the job was skipped, and anyone may have caused it
	stillCurrent bool // the job was skipped, since the earlier review holds
}

// after returns the outcome of a job that ended with err, which may be nil.
func (o outcome) after(err error) outcome {
	if err == nil {
		return o
	}
	o.kind, o.status, o.reason = audit.Error, record.StatusCannotRun, err.Error()
	switch stop, isStop := errors.AsType[*record.Stop](err); {
	case isStop:
		o.kind, o.status, o.reason = stop.Outcome, stop.Status, stop.Error()
	case is[*forge.Skip](err):
		o.kind, o.status = audit.Skipped, 0
	case is[*outbox.Blocked](err):
		o.kind, o.status = audit.Blocked, record.StatusBlocked
	case is[*outbox.TooLarge](err), is[*broker.LimitError](err), errors.Is(err, audit.ErrFull):
		o.kind, o.status = audit.Limit, record.StatusLimit
	}
	return o
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// finish ends every job, however it went (P6), and returns the exit status.
func finish(ctx context.Context, rec *record.Record, to *destination, end outcome) int {
	if !end.stillCurrent && (!end.delivered || end.kind != audit.Failed) {
		if err := record.Try(func() error { return to.outdate(ctx, end.kind) }); err != nil {
			rec.Note(actions.Warning, "an earlier review may still look current: %v", err)
		}
	}
	if err := record.Try(func() error { return to.check(ctx, end) }); err != nil && end.status == 0 {
		end = end.after(err)
	} else if err != nil {
		rec.Note(actions.Warning, "%v", err)
	}
	to.forge.Revoke(ctx)
	if end.kind == audit.Blocked && rec.Dir() != "" { // the block may have come after the review was saved
		rec.AtExit(func() error { return outbox.Discard(rec.Dir()) })
	}
	rec.CleanUp()
	report := func() {
		rec.Report.Outcome, rec.Report.Status, rec.Report.Reason = end.kind, end.status, rec.Text(end.reason)
	}
	report()
	if err := rec.Close(); err != nil && end.status == 0 {
		end = end.after(fmt.Errorf("the run's record could not be completed: %w", err))
		report()
	}
	announce(rec, to, end)
	if err := errors.Join(writeSummary(rec, to, end), setOutputs(rec, to.request.Mode, end.tally)); err != nil {
		rec.Say(actions.Error, "telling the runner the result: %v", err)
		return cmp.Or(end.status, record.StatusCannotRun)
	}
	return end.status
}
