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
	"github.com/fumehood/fumehood/internal/forge/github"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/publish"
)

// destination is where a job's review goes: a pull request, or else the log.
type destination struct {
	rec     *record.Record
	forge   *plan.Forge
	request plan.Request
	policy  *policy.Policy // nil if not even the comment's place is known
	source  *plan.Source   // nil without a plan

	pull *forge.Pull   // once found
	step *publish.Step // nil without a pull request or a token
}

func (d *destination) isReview() bool { return d.policy != nil && d.request.IsReview(d.policy) }

func (d *destination) commentKey() string { return cmp.Or(d.policy.CommentKey, d.forge.Runner.Step) }

func (d *destination) mayPost() bool {
	return d.step != nil && !d.pull.Queued && d.policy.Publish != policy.PublishNone
}

// find pins the commits that the rest of the job is about.
func (d *destination) find(ctx context.Context) (err error) {
	if d.pull != nil || !d.isReview() {
		return nil
	}
	d.rec.Report.Repository = d.rec.Text(d.forge.Runner.Repository)
	if d.pull, err = d.forge.Pull(ctx, d.policy); d.pull == nil {
		return err
	}
	d.rec.Report.PullRequest, d.rec.Report.Head, d.rec.Report.Base = d.pull.Number, d.rec.Text(d.pull.Head.SHA), d.rec.Text(d.pull.Base.SHA)
	if d.forge.HasToken() {
		d.step = publish.NewStep(d.forge, d.pull, d.commentKey(), d.follow, d.rec.Redactor)
	}
	return err
}

// admit returns the pull request, or nil, if it may be reviewed.
func (d *destination) admit(ctx context.Context) (*forge.Pull, error) {
	if err := d.forge.Connect(); err != nil {
		return nil, err
	}
	err := d.find(ctx)
	if err == nil && d.pull != nil && d.policy.Outsiders != policy.OutsidersAll {
		err = d.forge.Admit(ctx, d.pull)
	}
	switch mustPost := d.request.Mode == plan.Publish || d.policy.Asked("publish"); {
	case err != nil || !mustPost || d.policy.Publish == policy.PublishNone:
		return d.pull, err
	case d.pull == nil:
		return nil, errors.New("there is no pull request to publish on; run on one of its events, or set pr and GITHUB_REPOSITORY")
	case !d.forge.HasToken():
		return nil, fmt.Errorf("publishing needs a token; set %s, or publish to none", github.TokenVariable)
	}
	return d.pull, nil
}

// acknowledge shows a maintainer at once that their command was heard.
func (d *destination) acknowledge(ctx context.Context) {
	if !d.mayPost() {
		return
	}
	if _, commanded := d.pull.Instruction(); commanded {
		if err := d.forge.Related(d.pull).Acknowledge(ctx); err != nil {
			d.rec.Say(actions.Info, "%v", err)
		}
	}
}

// post publishes the draft, or shows it where that is not to be done or fails.
func (d *destination) post(ctx context.Context, draft publish.Post) (outcome, error) {
	rec := d.rec
	switch {
	case draft.Review.Empty() && d.isReview():
		return outcome{kind: audit.NoReview, reason: "the command left no review in $FUMEHOOD_OUTBOX/review.md"}, nil
	case draft.Review.Empty():
		return outcome{kind: audit.NoReview}, nil
	case !d.mayPost():
		if d.pull != nil && d.pull.Queued {
			rec.Note(actions.Info, "a merge queue's commit is not the pull request's, so its review is not posted")
		}
		return show(ctx, rec, draft.Review)
	}
	draft.Inline, draft.RunURL = d.policy.Publish == policy.PublishReview, d.forge.Runner.RunURL
	posted, err := d.step.Publish(ctx, draft)
	if err != nil {
		return d.notPosted(ctx, draft.Review, err)
	}
	end := outcome{kind: audit.Published, tally: tallyOf(posted.Verdict)}
	rec.Report.CommentURL, rec.Report.CommentKey = rec.Text(posted.URL), rec.Text(d.commentKey())
	if posted.Outdated {
		rec.Note(actions.Warning, "the pull request's head has moved since the review, so the comment is marked as outdated")
	}
	if posted.Superseded {
		end.kind = audit.Reviewed
		rec.Note(actions.Notice, "the comment already holds a review of a newer commit, and was left as it is")
	}
	if posted.ThreadError != nil {
		rec.Note(actions.Warning, "the comment is posted, but not all of its threads are as they should be: %v", posted.ThreadError)
	}
	rec.Add(audit.Event{Kind: audit.Publish, Subject: posted.URL, Decision: string(end.kind)})
	return end, nil
}

// notPosted loses no review to a forge that refuses it, unless it holds a secret.
func (d *destination) notPosted(ctx context.Context, review *outbox.Review, err error) (outcome, error) {
	switch readOnly := errors.Is(err, forge.ErrReadOnly); {
	case is[*outbox.Blocked](err):
		return outcome{}, err
	case readOnly && d.pull.ReadOnly && d.request.Mode != plan.Publish:
		d.rec.Note(actions.Warning, "%v, so the review is in the log and the step summary. A run for a fork or for Dependabot never gets more", err)
		err = nil
	case readOnly:
		err = fmt.Errorf("%w; grant pull-requests: write, or set publish to none", err)
	}
	end, showErr := show(ctx, d.rec, review)
	return end, errors.Join(err, showErr)
}

// outdate keeps an earlier review from looking current after a job without
// one, however early that job ended.
func (d *destination) outdate(ctx context.Context, kind audit.Outcome) error {
	limit := 20 * time.Second
	if d.rec.Cancelled(0) != nil {
		limit = record.NoticeGrace
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if _ = d.find(ctx); !d.mayPost() { // if it cannot be found, the job has said why
		return nil
	}
	address, err := d.step.Outdate(ctx, kind)
	if address != "" {
		d.rec.Add(audit.Event{Kind: audit.Publish, Subject: address, Decision: "outdated"})
	}
	if errors.Is(err, forge.ErrReadOnly) {
		return nil
	}
	return err
}
