package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/checkout"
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
	parser := inspect.NewChild(runner.Config{
		Isolation: isolation, UnsafeWithoutLandlock: p.Policy.UnsafeWithoutLandlock,
		StateDir: work, Hide: actions.PrivatePaths(), Limits: runner.Limits{Time: p.Policy.Timeout},
	})
	rec.AtExit(parser.Close)
	_, withMasks := rec.Masks()
	return checker{rec: rec, Checker: outbox.Checker{
		Redactor: rec.Redactor, Parser: parser, OnSecret: outbox.OnSecret(p.Policy.OnSecret), RepositoryURL: p.Forge.Runner.RepositoryURL(), LinkHosts: p.Policy.AllowLinks,
		Gated: p.Policy.FailOn.IsSet(), WithMasks: withMasks, Proofs: p.Policy.Prove,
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
func checkOutbox(ctx context.Context, rec *record.Record, p *plan.Plan, task plan.Task, s *subject.Subject, left *session.Left, memory *publish.Memory) (d draft, err error) {
	c, err := newChecker(rec, p, left.Isolation)
	if err != nil {
		return d, err
	}
	if p.IsStep() {
		if err := (stepFiles{c, p.Policy, s.Carried}).passOn(ctx, left.Outbox.Outbox); err != nil {
			return d, err
		}
	}
	source := left.Outbox
	if s.Pull != nil && s.Change != nil && left.NoAnswer == nil {
		source.OnDiff = func(path string, first, last int) bool { return onDiff(ctx, s, path, first, last) }
	}
	review, err := c.recorded(c.Check(ctx, source))
	if err != nil {
		return d, err
	}
	if err := c.keep(ctx, p, s, left.Workspace); err != nil {
		return d, err
	}
	d.Post = publish.Post{
		Review: review, Statements: s.Statements,
		Digest: s.Tree.Digest.String(), Isolation: left.Protection, Writable: p.Policy.Workspace == policy.WorkspaceOverlay,
		Agent: p.Policy.Agent, Models: left.Models, Usage: audit.Usage(left.Usage),
	}
	proving := left.Prover != nil && review.Lost() == nil && (left.Failure == nil || p.Policy.OnFailure == policy.OnFailurePublish && rec.Cancelled(0) == nil)
	if proving {
		if err := runProofs(ctx, c, left.Prover, review); err != nil {
			return d, err
		}
	}
	if s.Pull != nil { // findings that were made on a merge commit move to the head's lines
		d.Commit = s.Pull.Head.SHA
		review.MapLines(func(path string, line int) (int, bool) {
			headLine, ok, err := s.Checkout.HeadLine(ctx, path, line)
			return headLine, ok && err == nil // a finding on the whole file beats one on the wrong line
		})
	}
	if d.Findings = review.Findings(); proving {
		reportProofs(rec, d.Findings, p.Policy.Setup)
		if d.Again, err = runEarlierTests(ctx, rec, left.Prover, memory.TestsBefore(d.Commit)); err != nil {
			return d, err
		}
	}
	d = d.withCoverage(left.Coverage).withSetupFailure(left.SetupFailure)
	if err := stopped(ctx, nil); err != nil {
		return d, err
	}
	switch err := review.Save(rec.Dir()); {
	case err != nil:
		return d, err
	case left.Failure != nil && p.Policy.OnFailure == policy.OnFailurePublish && rec.Cancelled(0) == nil && review.Lost() == nil && !review.Empty():
		d.Partial, d.failure = true, left.Failure
	case left.Failure != nil:
		return d, left.Failure
	case review.Lost() != nil:
		return d, record.Failed(record.StatusCannotRun, "%w", review.Lost())
	case task.Agent != nil && review.Empty():
		return d, &record.Stop{Outcome: audit.NoReview, Status: record.StatusCannotRun, Reason: cmp.Or(left.NoAnswer, agents.ErrNoReview)}
	}
	return d, nil
}

// onDiff reports whether lines of the tree lie in one hunk of the change under review.
func onDiff(ctx context.Context, s *subject.Subject, path string, first, last int) bool {
	i := slices.IndexFunc(s.Change.Files, func(f checkout.ChangedFile) bool { return f.Path == path })
	if i < 0 {
		return false
	}
	headFirst, hasFirst, firstErr := s.Checkout.HeadLine(ctx, path, first)
	headLast, hasLast, lastErr := s.Checkout.HeadLine(ctx, path, last)
	part, err := s.Change.Part(s.Change.Files[i])
	if errors.Join(err, firstErr, lastErr) != nil || !hasFirst || !hasLast || headLast-headFirst != last-first {
		return false
	}
	for _, hunk := range strings.Split(part, "\n@@ ")[1:] {
		start, count := 0, 1
		_, lines, _ := strings.Cut(hunk, " +")
		if _, _ = fmt.Sscanf(lines, "%d,%d", &start, &count); start <= headFirst && headLast < start+count {
			return true
		}
	}
	return false
}
