package job

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/github"
	"github.com/fumehood/fumehood/internal/policy"
)

// maxShownReview leaves room in a step's summary for the rest of it.
const maxShownReview = actions.MaxFileSize - 128<<10

func (j *job) mayPost() bool {
	return j.pull != nil && j.hasToken() && j.policy.Publish != policy.PublishNone
}

func (j *job) commentKey() string { return cmp.Or(j.policy.CommentKey, j.runner.Step) }

func (j *job) publish(ctx context.Context) error {
	if j.review.Empty() {
		j.report.Outcome = audit.NoReview
		if j.isReview() {
			j.report.Reason = j.text("the command left no review in $FUMEHOOD_OUTBOX/review.md")
		}
		return nil
	}
	if !j.mayPost() {
		return j.show(ctx)
	}
	posted, err := j.client.Publish(ctx, j.review, github.Post{
		Pull: j.pull, Key: j.commentKey(), Inline: j.policy.Publish == policy.PublishReview, RunURL: j.runner.RunURL,
		Digest: j.report.Digest.String(), Commit: j.report.Head.String(), Isolation: j.report.Isolation.String(),
		Writable: j.report.Workspace.String() == policy.WorkspaceOverlay, Statements: j.statements,
	})
	if errors.Is(err, github.ErrReadOnly) && j.savedIn == "" {
		j.note(actions.Warning, "%v, so the review is in the log and the step summary. A fork's pull_request event never gets more; elsewhere, grant pull-requests: write", err)
		return j.show(ctx)
	} else if err != nil {
		return err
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

// show prints a review that is not posted.
func (j *job) show(ctx context.Context) (err error) {
	if j.shown, err = j.review.Markdown(ctx, maxShownReview); err != nil {
		return err
	}
	j.report.Outcome = audit.Reviewed
	return j.Log.Out(j.Redactor.Sprintf("%s\n", j.shown))
}

// outdate keeps an earlier review from looking current after a run without one.
func (j *job) outdate(ctx context.Context) {
	outcome, ok := map[audit.Outcome]github.Outcome{
		audit.NoReview: github.Empty, audit.Skipped: github.Skipped, audit.Blocked: github.Blocked,
		audit.Failed: github.Failed, audit.Limit: github.Failed, audit.Error: github.Failed,
	}[j.report.Outcome]
	if !ok || j.policy == nil || !j.mayPost() {
		return
	}
	patience := 20 * time.Second
	if j.cancelled.stop(0) != nil {
		patience = farewellGrace
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	address, err := j.client.Outdate(ctx, j.pull, j.commentKey(), outcome)
	if err != nil && !errors.Is(err, github.ErrReadOnly) {
		j.note(actions.Warning, "an earlier review may still look current: %v", err)
	} else if address != "" {
		j.record(audit.Event{Kind: audit.Publish, Subject: address, Decision: "outdated"})
	}
}
