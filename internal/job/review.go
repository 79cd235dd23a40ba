package job

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/job/session"
	"github.com/fumehood/fumehood/internal/job/subject"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/redact"
	"github.com/fumehood/fumehood/runner"
)

// checker checks what is to be published, and puts what it finds on record.
type checker struct {
	outbox.Checker
	rec *record.Record
}

// newChecker's child starts only when there is something to parse.
func newChecker(rec *record.Record, p *plan.Plan, isolation runner.Isolation) (checker, error) {
	work, err := p.WorkDir()
	if err != nil {
		return checker{}, err
	}
	parser := inspect.NewChild(runner.Config{Isolation: isolation, StateDir: work, Hide: actions.PrivatePaths(), Limits: runner.Limits{Time: p.Policy.Timeout}})
	rec.AtExit(parser.Close)
	return checker{rec: rec, Checker: outbox.Checker{
		Redactor: rec.Redactor, Parser: parser, OnSecret: outbox.OnSecret(p.Policy.OnSecret), RepositoryURL: p.Forge.Runner.RepositoryURL(), LinkHosts: p.Policy.AllowLinks,
	}}, nil
}

// recorded passes on the result of a check.
func (c checker) recorded(review *outbox.Review, err error) (*outbox.Review, error) {
	if b, ok := errors.AsType[*outbox.Blocked](err); ok {
		c.rec.Masked(b.Where.String(), redact.Finding{Rule: b.Secret, Known: b.Known})
	}
	if err != nil {
		return nil, err
	}
	for _, m := range review.Masks() {
		c.rec.Masked(m.Where.String(), redact.Finding{Rule: m.Secret, Known: m.Known})
	}
	if slices.ContainsFunc(review.Masks(), func(m outbox.Mask) bool { return m.Where.String() == outbox.PatchFile }) {
		c.rec.Note(actions.Warning, "%s has masks in it, so it may not apply as it is", outbox.PatchFile)
	}
	for _, o := range review.Omissions() {
		c.rec.Note(actions.Warning, "left out %s: %s", o.What, o.Why)
	}
	return review, nil
}

// checkOutbox turns all that the agent left into a draft, and keeps its review
// in the result directory even if the command failed.
func checkOutbox(ctx context.Context, rec *record.Record, p *plan.Plan, task plan.Task, s *subject.Subject, left *session.Left) (draft publish.Post, err error) {
	c, err := newChecker(rec, p, left.Isolation)
	if err != nil {
		return draft, err
	}
	if p.Mode == plan.Step {
		if err := (stepFiles{c, p.Policy}).passOn(ctx, left.Outbox.Outbox); err != nil {
			return draft, err
		}
	}
	review, err := c.recorded(c.Check(ctx, left.Outbox))
	if err != nil {
		return draft, err
	}
	draft = publish.Post{
		Review: review, Statements: s.Statements,
		Digest: s.Tree.Digest.String(), Isolation: string(left.Isolation), Writable: p.Policy.Workspace == policy.WorkspaceOverlay,
	}
	if s.Pull != nil { // findings that were made on a merge commit move to the head's lines
		draft.Commit = s.Pull.Head.SHA
		review.MapLines(func(path string, line int) (int, bool) {
			headLine, ok, err := s.Checkout.HeadLine(ctx, path, line)
			return headLine, ok && err == nil // a finding on the whole file beats one on the wrong line
		})
	}
	draft.Findings = review.Findings()
	if err := stopped(ctx, nil); err != nil {
		return draft, err
	}
	switch err := review.Save(rec.Dir()); {
	case err != nil:
		return draft, err
	case left.Failure != nil:
		return draft, left.Failure
	case review.Lost() != nil:
		return draft, record.Failed(record.StatusCannotRun, "%w", review.Lost())
	case task.Agent != nil && review.Empty():
		return draft, &record.Stop{Outcome: audit.NoReview, Status: record.StatusCannotRun, Reason: cmp.Or(left.NoAnswer, agents.ErrNoReview)}
	}
	return draft, nil
}
