package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	api "github.com/google/go-github/v62/github"
)

// approvalLabel lets a fork's pull request be reviewed.
const approvalLabel = "fumehood"

// candidate is a pull request that awaits the outsiders rule.
type candidate struct {
	*Pull
	event     event
	eventName string
	inEvent   bool      // the event is about this pull request
	pushedAt  time.Time // of the head's repository, on any branch
}

// admit returns a *Skip unless someone entitled has asked for a review of this
// very head: by triggering the run, or with the label.
func (c *Client) admit(ctx context.Context, p candidate) error {
	if !p.needsApproval() {
		return nil
	}
	e := p.event
	reason := fmt.Sprintf("it needs the label %q, or a run started by someone with write access (outsiders: label)", approvalLabel)
	if e.WorkflowRun != nil {
		reason = fmt.Sprintf("it needs the label %q (outsiders: label)", approvalLabel)
	}
	// A comment that is edited later still carries the time of its writing.
	var approved time.Time
	switch writer, err := c.startedByWriter(ctx, e); {
	case err != nil:
		return err
	case writer && p.eventName != "issue_comment" && (p.inEvent || e.PullRequest == nil):
		return nil // the payload holds the head that they saw
	case writer && !p.Fork:
		return nil
	case writer && p.inEvent:
		approved, reason = e.Comment.GetCreatedAt().Time, "commits were pushed after the comment that asked for a review; comment again"
	}
	if slices.ContainsFunc(p.Labels, isApproval) {
		switch labelled, err := c.labelledAt(ctx, p.Pull); {
		case err != nil:
			return err
		case labelled.IsZero() && approved.IsZero():
			reason = fmt.Sprintf("the label %q counts only if someone with write access added it", approvalLabel)
		case !p.Fork:
			return nil
		case labelled.After(approved):
			approved, reason = labelled, fmt.Sprintf("commits were pushed after the label %q was added; remove it and add it again", approvalLabel)
		}
	}
	if !approved.IsZero() {
		// Times have whole seconds, so a tie does not count.
		if pushed, err := c.pushedAt(ctx, p); err != nil || !pushed.IsZero() && pushed.Before(approved) {
			return err
		}
	}
	return &Skip{Pull: p.Pull, Reason: fmt.Sprintf("pull request %d is not reviewed: %s", p.Number, reason)}
}

// needsApproval reports whether an outsider could be spending this run's secrets.
func (p candidate) needsApproval() bool {
	switch p.eventName {
	case "", "workflow_dispatch": // an operator named the pull request
		return false
	case "pull_request", "pull_request_review", "pull_request_review_comment": // a fork's run has no secrets
		return p.Fork && !p.inEvent
	case "issue_comment": // anyone can comment, on any pull request
		return true
	}
	return p.Fork
}

func isApproval(label string) bool { return strings.EqualFold(label, approvalLabel) }

// startedByWriter reports whether someone with write access caused the event.
// A comment needs that of its author as well as of whoever edited it.
func (c *Client) startedByWriter(ctx context.Context, e event) (bool, error) {
	if e.WorkflowRun != nil {
		return false, nil // a fork writes the workflow before this one, so it can make anyone its actor
	}
	sender := e.Sender.GetLogin()
	writer, err := c.canWrite(ctx, sender)
	if author := e.Comment.GetUser().GetLogin(); writer && e.Comment != nil && author != sender {
		return c.canWrite(ctx, author)
	}
	return writer, err
}

// canWrite asks for login's permission. A payload's author_association is no
// substitute: a member or collaborator may have read access only.
func (c *Client) canWrite(ctx context.Context, login string) (bool, error) {
	if login == "" {
		return false, nil
	}
	level, _, err := c.api.Repositories.GetPermissionLevel(ctx, c.owner, c.name, url.PathEscape(login))
	if err != nil && statusOf(err) != http.StatusNotFound {
		return false, failure("checking who has write access", err)
	}
	return level.GetPermission() == "admin" || level.GetPermission() == "write", nil
}

// labelledAt returns when the label was last added; zero if it is gone, or if
// whoever added it has no write access. Triage is enough to add a label.
func (c *Client) labelledAt(ctx context.Context, pull *Pull) (at time.Time, err error) {
	events, err := all(func(page api.ListOptions) ([]*api.Timeline, *api.Response, error) {
		return c.api.Issues.ListIssueTimeline(ctx, c.owner, c.name, pull.Number, &page)
	})
	if err != nil {
		return at, failure("reading the pull request's timeline", err)
	}
	var last *api.Timeline
	for _, e := range events {
		if isApproval(e.GetLabel().GetName()) {
			last = e
		}
	}
	if last.GetEvent() != "labeled" {
		return at, nil
	}
	if writer, err := c.canWrite(ctx, last.GetActor().GetLogin()); !writer {
		return at, err
	}
	return last.GetCreatedAt().Time, nil
}

// pushedAt returns when, by GitHub's own clock, the head was put on its branch;
// zero if that is unknown. A commit's dates are whatever its author likes.
func (c *Client) pushedAt(ctx context.Context, p candidate) (time.Time, error) {
	if _, _, ok := splitRepository(p.Head.Repository); !ok {
		return time.Time{}, nil
	}
	query := url.Values{"ref": {"refs/heads/" + p.Head.Ref}, "per_page": {"1"}, "direction": {"desc"}}
	request, err := c.api.NewRequest(http.MethodGet, "repos/"+p.Head.Repository+"/activity?"+query.Encode(), nil)
	if err != nil {
		return time.Time{}, err
	}
	var newest []struct {
		After     string
		Timestamp time.Time
	}
	_, err = c.api.Do(ctx, request, &newest)
	switch status := statusOf(err); {
	case status == http.StatusForbidden, status == http.StatusNotFound, err == nil && len(newest) == 0:
		return p.pushedAt, nil // a fork that we may not read: any push to it counts
	case err != nil:
		return time.Time{}, failure("finding out when the head was pushed", err)
	case newest[0].After != p.Head.SHA:
		return time.Time{}, nil
	}
	return newest[0].Timestamp, nil
}
