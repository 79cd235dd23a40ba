package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/publish"
)

func (j *job) mayPost() bool {
	return j.pull != nil && !j.pull.Queued && j.hasToken() && j.policy.Publish != policy.PublishNone
}

func (j *job) commentKey() string { return cmp.Or(j.policy.CommentKey, j.runner.Step) }

func (j *job) step() *publish.Step {
	return publish.NewStep(j.forge, j.pull, j.commentKey(), j.Redactor)
}

func (j *job) publish(ctx context.Context) error {
	if j.review.Empty() {
		j.report.Outcome = audit.NoReview
		if j.isReview() {
			j.report.Reason = j.text("the command left no review in $FUMEHOOD_OUTBOX/review.md")
		}
		return nil
	}
	if !j.mayPost() {
		if j.pull != nil && j.pull.Queued {
			j.note(actions.Info, "a merge queue's commit is not the pull request's, so its review is not posted")
		}
		return j.show(ctx)
	}
	posted, err := j.step().Publish(ctx, publish.Post{
		Review: j.review, Inline: j.policy.Publish == policy.PublishReview, RunURL: j.runner.RunURL, Findings: j.postable(),
		Digest: j.report.Digest.String(), Commit: j.report.Head.String(), Isolation: j.report.Isolation.String(),
		Writable: j.report.Workspace.String() == policy.WorkspaceOverlay, Statements: j.statements,
	})
	switch readOnly := errors.Is(err, forge.ErrReadOnly); {
	case readOnly && j.pull.ReadOnly && j.savedIn == "":
		j.note(actions.Warning, "%v, so the review is in the log and the step summary. A run for a fork or for Dependabot never gets more", err)
		return j.show(ctx)
	case readOnly:
		return errors.Join(fmt.Errorf("%w; grant pull-requests: write, or set publish to none", err), j.show(ctx))
	case is[*outbox.Blocked](err):
		return err
	case err != nil:
		return errors.Join(err, j.show(ctx))
	}
	if posted.Outdated {
		j.note(actions.Warning, "the pull request's head has moved since the review, so the comment is marked as outdated")
	}
	j.report.Outcome, j.report.CommentURL, j.report.CommentKey = audit.Published, j.text(posted.URL), j.text(j.commentKey())
	if posted.Superseded {
		j.report.Outcome = audit.Reviewed
		j.note(actions.Notice, "the comment already holds a review of a newer commit, and was left as it is")
	}
	if posted.InlineError != nil {
		j.note(actions.Warning, "the findings are in the comment, not inline: %v", posted.InlineError)
	}
	j.record(audit.Event{Kind: audit.Publish, Subject: posted.URL, Decision: string(j.report.Outcome)})
	return nil
}

// outdate keeps an earlier review from looking current after a run without one.
func (j *job) outdate(ctx context.Context) {
	if j.policy == nil || !j.mayPost() {
		return
	}
	limit := 20 * time.Second
	if j.cancelled.stop(0) != nil {
		limit = farewellGrace
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	address, err := j.step().Outdate(ctx, j.report.Outcome)
	if err != nil && !errors.Is(err, forge.ErrReadOnly) {
		j.note(actions.Warning, "an earlier review may still look current: %v", err)
	} else if address != "" {
		j.record(audit.Event{Kind: audit.Publish, Subject: address, Decision: "outdated"})
	}
}
