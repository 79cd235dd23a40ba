package github

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
)

// Admit takes as approval that someone with write access started the run, or
// added the label.
func (c *client) Admit(ctx context.Context, pull *forge.Pull) error {
	e, err := c.event()
	if err != nil || !c.needsApproval(e, pull) {
		return err
	}
	reason := fmt.Sprintf("it needs the label %q, or a run started by someone with write access (outsiders: label)", forge.ApprovalLabel)
	if e.WorkflowRun != nil {
		reason = fmt.Sprintf("it needs the label %q (outsiders: label)", forge.ApprovalLabel)
	}
	var approved time.Time
	switch writer, err := c.startedByWriter(ctx, e); {
	case err != nil:
		return err
	case !writer:
	case !pull.Fork, c.Run.EventName != "issue_comment" && (e.PullRequest == nil || e.isAbout(pull.Number)):
		return nil // the payload holds the head that they saw
	case e.Comment != nil && e.isAbout(pull.Number):
		// A comment that is edited later still carries the time of its writing.
		approved, reason = e.Comment.CreatedAt, "commits were pushed after the comment that asked for a review; comment again"
	}
	if slices.ContainsFunc(pull.Labels, forge.IsApproval) {
		switch labelled, err := c.labelledAt(ctx, pull); {
		case err != nil:
			return err
		case labelled.IsZero() && approved.IsZero():
			reason = fmt.Sprintf("the label %q counts only if someone with write access added it", forge.ApprovalLabel)
		case !pull.Fork:
			return nil
		case labelled.After(approved):
			approved, reason = labelled, fmt.Sprintf("commits were pushed after the label %q was added; remove it and add it again", forge.ApprovalLabel)
		}
	}
	if !approved.IsZero() {
		// Times have whole seconds, so a tie does not count.
		if pushed, err := c.pushedAt(ctx, pull); err != nil || !pushed.IsZero() && pushed.Before(approved) {
			return err
		}
	}
	return &forge.Skip{Reason: fmt.Sprintf("pull request %d is not reviewed: %s", pull.Number, reason)}
}

// needsApproval reports whether an outsider could be spending this run's secrets.
func (c *client) needsApproval(e *event, pull *forge.Pull) bool {
	switch name := c.Run.EventName; {
	case name == "", name == "workflow_dispatch": // an operator named the pull request
		return false
	case runsOwnWorkflow(name):
		return pull.Fork && !e.isAbout(pull.Number)
	case name == "issue_comment": // anyone can comment, on any pull request
		return true
	}
	return pull.Fork
}

// startedByWriter reports whether someone with write access caused the event.
// A comment needs that of its author as well as of whoever edited it.
func (c *client) startedByWriter(ctx context.Context, e *event) (bool, error) {
	if e.WorkflowRun != nil {
		return false, nil // a fork writes the workflow before this one, so it can make anyone its actor
	}
	writer, err := c.canWrite(ctx, e.Sender)
	if writer && e.Comment != nil {
		return c.canWrite(ctx, e.Comment.User)
	}
	return writer, err
}

// canWrite asks for someone's permission. A payload's author_association is no
// substitute: a member or collaborator may have read access only.
func (c *client) canWrite(ctx context.Context, who user) (bool, error) {
	if writer, known := c.writers[who]; known || who.Login == "" {
		return writer, nil
	}
	level, err := rest.Get[struct{ Permission string }](ctx, c.reader, c.path("/collaborators/%s/permission", url.PathEscape(who.Login)))
	if err != nil && rest.StatusOf(err) != http.StatusNotFound {
		return false, rest.Failure("checking who has write access", err)
	}
	c.writers[who] = level.Permission == "admin" || level.Permission == "write"
	return c.writers[who], nil
}

// labelledAt returns when the label was last added; zero if it is gone, or if
// whoever added it has no write access. Triage is enough to add a label.
func (c *client) labelledAt(ctx context.Context, pull *forge.Pull) (time.Time, error) {
	type entry struct {
		Event     string
		Label     label
		Actor     user
		CreatedAt time.Time `json:"created_at"`
	}
	timeline, err := rest.List[entry](ctx, c.reader, c.path("/issues/%d/timeline", pull.Number))
	var last entry
	for _, e := range timeline {
		if forge.IsApproval(e.Label.Name) {
			last = e
		}
	}
	if last.Event != "labeled" {
		return time.Time{}, rest.Failure("reading the pull request's timeline", err)
	}
	if writer, err := c.canWrite(ctx, last.Actor); !writer {
		return time.Time{}, err
	}
	return last.CreatedAt, nil
}

// pushedAt returns when, by GitHub's own clock, the head was put on its branch;
// zero if that is unknown. A commit's dates are whatever its author likes.
func (c *client) pushedAt(ctx context.Context, pull *forge.Pull) (time.Time, error) {
	if !forge.IsRepository(pull.Head.Repository) {
		return time.Time{}, nil
	}
	query := url.Values{"ref": {"refs/heads/" + pull.Head.Ref}, "per_page": {"1"}, "direction": {"desc"}}
	newest, err := rest.Get[[]struct {
		After     string
		Timestamp time.Time
	}](ctx, c.reader, "repos/"+pull.Head.Repository+"/activity?"+query.Encode())
	switch status := rest.StatusOf(err); {
	case status == http.StatusForbidden, status == http.StatusNotFound, err == nil && len(newest) == 0:
		now, err := c.pullRequest(ctx, pull.Number) // a fork that we may not read: any push to it counts
		return now.Head.Repo.PushedAt.Time, err
	case err != nil || newest[0].After != pull.Head.SHA:
		return time.Time{}, rest.Failure("finding out when the head was pushed", err)
	}
	return newest[0].Timestamp, nil
}
