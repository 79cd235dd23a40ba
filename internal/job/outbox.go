package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/redact"
	"github.com/fumehood/fumehood/runner"
)

// checker returns the run's one checker. Its child starts only when there is something to parse.
func (j *job) checker() outbox.Checker {
	if j.parser == nil {
		j.parser = inspect.NewChild(runner.Config{
			Isolation: cmp.Or(j.config.Isolation, j.isolation()), StateDir: j.work.path, Hide: actions.PrivatePaths(), Limits: runner.Limits{Time: j.policy.Timeout},
		})
		j.atExit(j.parser.Close)
	}
	return outbox.Checker{
		Redactor: j.Redactor, Parser: j.parser, OnSecret: outbox.OnSecret(j.policy.OnSecret), RepositoryURL: j.runner.RepositoryURL(), LinkHosts: j.policy.AllowLinks,
	}
}

// checkOutbox turns all that the agent left into a review, and keeps that in
// the result directory even if the command failed.
func (j *job) checkOutbox(ctx context.Context) error {
	root := j.sandbox.Outbox()
	if j.Step != nil {
		if err := j.passOnStepFiles(ctx, root); err != nil {
			return err
		}
	}
	patch, err := j.patch()
	if err != nil {
		return err
	}
	source := outbox.Source{Outbox: root, Drafts: j.drafts(), Patch: patch, Workspace: j.sandbox.Paths().Workspace}
	var whyNone error
	source.Submitted, source.Answer, whyNone = j.answer()
	if j.review, err = j.recorded(j.checker().Check(ctx, source)); err != nil {
		return err
	}
	if err := j.mapLines(ctx); err != nil {
		return err
	}
	if err := j.saveReview(ctx); err != nil {
		return err
	}
	if err := cmp.Or(j.cancelled.stop(j.ended.Status), j.commandFailure()); err != nil {
		return err
	}
	if err := j.review.Lost(); err != nil {
		return failed(statusCannotRun, "%w", err)
	}
	if j.transcript != nil && j.review.Empty() {
		return &stop{audit.NoReview, statusCannotRun, cmp.Or(whyNone, agents.ErrNoReview)}
	}
	return nil
}

// answer returns what the agent said in other ways than the outbox, or why it said nothing.
func (j *job) answer() (submitted *review.Answer, last string, whyNone error) {
	switch {
	case j.tools != nil && j.tools.Review() != nil:
		return j.tools.Review(), "", nil
	case j.transcript == nil:
		return nil, "", nil
	case j.tools != nil && !j.tools.Used():
		return nil, "", fmt.Errorf("%w: it called no tool, so it has not seen the code", agents.ErrNoReview)
	}
	last, whyNone = j.transcript.Review()
	return nil, last, whyNone
}

// saveReview leaves nothing of a run that is blocked, be it before or after.
func (j *job) saveReview(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	j.atExit(func() error {
		if j.report.Outcome != audit.Blocked {
			return nil
		}
		return j.review.Discard(j.resultDir)
	})
	return j.review.Save(j.resultDir)
}

func (j *job) commandFailure() error {
	switch ended := j.ended; {
	case ended.Signal != 0:
		return failed(ended.Status, "the command was ended by signal %d (%[1]v)", ended.Signal)
	case ended.Status != 0 && j.transcript != nil:
		_, why := j.transcript.Review()
		return failed(ended.Status, "the agent exited with status %d: %v", ended.Status, cmp.Or(why, errors.New("see its log")))
	case ended.Status != 0:
		return failed(ended.Status, "the command exited with status %d", ended.Status)
	}
	return nil
}

// drafts returns what the agent tried to post through the broker.
func (j *job) drafts() (drafts []outbox.Draft) {
	for _, d := range j.broker.Drafts() {
		draft := outbox.Draft{Body: d.Body}
		for _, f := range d.Findings {
			draft.Findings = append(draft.Findings, review.Entry{Path: f.Path, Line: f.Line, StartLine: f.StartLine, Side: f.Side, Body: f.Body})
		}
		drafts = append(drafts, draft)
	}
	return drafts
}

// recorded passes on the result of a check, having put what it found on record.
func (j *job) recorded(review *outbox.Review, err error) (*outbox.Review, error) {
	if b, ok := errors.AsType[*outbox.Blocked](err); ok {
		j.recordMask(b.Where.String(), redact.Finding{Rule: b.Secret, Known: b.Known})
	}
	if err != nil {
		return nil, err
	}
	for _, m := range review.Masks() {
		j.recordMask(m.Where.String(), redact.Finding{Rule: m.Secret, Known: m.Known})
	}
	if slices.ContainsFunc(review.Masks(), func(m outbox.Mask) bool { return m.Where.String() == outbox.PatchFile }) {
		j.note(actions.Warning, "%s has masks in it, so it may not apply as it is", outbox.PatchFile)
	}
	for _, o := range review.Omissions() {
		j.note(actions.Warning, "left out %s: %s", o.What, o.Why)
	}
	return review, nil
}

// mapLines moves findings that were made on a merge commit to the head's lines.
func (j *job) mapLines(ctx context.Context) error {
	if j.pull == nil {
		return nil
	}
	j.review.MapLines(func(path string, line int) (int, bool) {
		headLine, ok, err := j.checkout.HeadLine(ctx, path, line)
		return headLine, ok && err == nil // a finding on the whole file beats one on the wrong line
	})
	return ctx.Err()
}
