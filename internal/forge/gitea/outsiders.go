package gitea

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
)

// entry is a line of a pull request's timeline.
type entry struct {
	comment
	Type  string
	Label label
}

// Admit takes as approval that someone with write access started the run, or
// added the label, after the head was pushed.
func (c *client) Admit(ctx context.Context, pull *forge.Pull) error {
	e, err := c.event()
	if err != nil || !c.needsApproval(e, pull) {
		return err
	}
	writer, err := c.startedByWriter(ctx, e, pull)
	sawHead := !c.isComment(e) && e.PullRequest != nil && e.isAbout(pull.Number) // the payload holds it
	if err != nil || writer && (sawHead || !pull.Fork) {
		return err
	}
	timeline, err := list[entry](ctx, c, c.path("/issues/%d/timeline", pull.Number))
	if err != nil {
		return failure("reading the pull request's timeline", err)
	}
	reason := fmt.Sprintf("it needs the label %q, or a run started by someone with write access (outsiders: label)", forge.ApprovalLabel)
	var approval int64 // its place in the timeline
	if writer && e.Comment != nil && e.isAbout(pull.Number) {
		approval, reason = e.Comment.ID, "commits were pushed after the comment that asked for a review; comment again"
	}
	// Whoever opens a pull request through the API can give it any label.
	if added, ok := lastLabelling(timeline); ok && slices.ContainsFunc(pull.Labels, forge.IsApproval) && added.ID > approval {
		switch writer, err := c.canWrite(ctx, added.User, pull); {
		case err != nil || writer && !pull.Fork:
			return err
		case writer:
			approval, reason = added.ID, fmt.Sprintf("commits were pushed after the label %q was added; remove it and add it again", forge.ApprovalLabel)
		case approval == 0:
			reason = fmt.Sprintf("the label %q counts only if someone with write access added it", forge.ApprovalLabel)
		}
	}
	if at, head := lastPush(timeline); head == pull.Head.SHA && at < approval {
		return nil
	}
	return &forge.Skip{Reason: fmt.Sprintf("pull request %d is not reviewed: %s", pull.Number, reason)}
}

// needsApproval reports whether an outsider could be spending this run's secrets.
func (c *client) needsApproval(e *event, pull *forge.Pull) bool {
	switch c.Run.EventName {
	case "", "workflow_dispatch": // an operator named the pull request
		return false
	case "pull_request":
		return pull.Fork && !e.isAbout(pull.Number)
	}
	return pull.Fork || c.isComment(e)
}

// lastLabelling returns the entry that added the label, unless it was removed since.
func lastLabelling(timeline []entry) (last entry, added bool) {
	for _, e := range timeline {
		if e.Type == "label" && forge.IsApproval(e.Label.Name) {
			last = e
		}
	}
	return last, last.Body == "1"
}

// lastPush returns the last push's place in the timeline, and the head that it
// left. Gitea notes a push a moment late, and a force push erases the notes of
// earlier ones, so no other will do.
func lastPush(timeline []entry) (at int64, head string) {
	for _, e := range timeline {
		if e.Type != "pull_push" {
			continue
		}
		var push struct {
			Commits []string `json:"commit_ids"`
		}
		if at, head = e.ID, ""; json.Unmarshal([]byte(e.Body), &push) == nil && len(push.Commits) > 0 {
			head = push.Commits[len(push.Commits)-1]
		}
	}
	return at, head
}

// startedByWriter reports whether someone with write access caused the event.
// A comment needs that of its author as well as of whoever edited it.
func (c *client) startedByWriter(ctx context.Context, e *event, pull *forge.Pull) (bool, error) {
	if c.Run.EventName == "workflow_run" {
		return false, nil // a fork writes the workflow before this one
	}
	writer, err := c.canWrite(ctx, e.Sender, pull)
	if writer && e.Comment != nil {
		return c.canWrite(ctx, e.Comment.User, pull)
	}
	return writer, err
}

// canWrite asks for someone's permission, which only an administrator's token is told.
func (c *client) canWrite(ctx context.Context, who user, pull *forge.Pull) (bool, error) {
	if writer, known := c.writers[who.Login]; known || who.Login == "" {
		return writer, nil
	}
	level, err := rest.Get[struct{ Permission string }](ctx, c.api, c.path("/collaborators/%s/permission", url.PathEscape(who.Login)))
	writer := slices.Contains([]string{"write", "admin", "owner"}, level.Permission)
	switch rest.StatusOf(err) {
	case http.StatusNotFound:
		err = nil
	case http.StatusForbidden:
		// Those who can be assigned are the writers and, in an organisation, the
		// members of teams that read. Such a member must not approve their own fork.
		var assignable []user
		assignable, err = rest.Get[[]user](ctx, c.api, c.path("/assignees"))
		writer = slices.Contains(assignable, who) && (!pull.Fork || !strings.EqualFold(who.Login, pull.Author))
	}
	if err != nil {
		return false, failure("checking who has write access", err)
	}
	c.writers[who.Login] = writer
	return writer, nil
}
