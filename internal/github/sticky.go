package github

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"

	api "github.com/google/go-github/v62/github"

	"github.com/fumehood/fumehood/redact"
)

// marker opens a sticky comment. It counts only as the very first line of a
// comment of our own, where nothing of the agent's can stand.
type marker struct{ step, commit string }

const markerFormat = "<!-- fumehood v1 step %s commit %s -->"

func (m marker) String() string { return fmt.Sprintf(markerFormat, m.step, m.commit) }

func markerOf(comment *api.IssueComment) (m marker) {
	if _, err := fmt.Sscanf(comment.GetBody(), markerFormat, &m.step, &m.commit); err != nil || !isCommitID(m.commit) {
		return marker{}
	}
	return m
}

// fingerprint names a list of texts in 16 hex digits.
func fingerprint(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:8])
}

// thread is one step's presence on a pull request.
type thread struct {
	*Client
	pull     *Pull
	step     string
	author   string
	comments []*api.IssueComment // the step's sticky comments, oldest first; normally one at most
}

func (c *Client) openThread(ctx context.Context, pull *Pull, key string) (t *thread, err error) {
	t = &thread{Client: c.forPublishing(), pull: pull, step: fingerprint(key)}
	if t.author, err = t.login(ctx); err != nil {
		return nil, err
	}
	return t, t.refresh(ctx)
}

func (t *thread) marker(commit string) marker { return marker{t.step, commit} }

func (t *thread) isOurs(user *api.User) bool { return strings.EqualFold(user.GetLogin(), t.author) }

func (t *thread) refresh(ctx context.Context) error {
	comments, err := all(func(page api.ListOptions) ([]*api.IssueComment, *api.Response, error) {
		return t.api.Issues.ListComments(ctx, t.owner, t.name, t.pull.Number, &api.IssueListCommentsOptions{ListOptions: page})
	})
	if err != nil {
		return writeFailure("reading the pull request's comments", err)
	}
	t.comments = slices.DeleteFunc(comments, func(c *api.IssueComment) bool { return !t.isOurs(c.GetUser()) || markerOf(c).step != t.step })
	return nil
}

// isNewerThan reports whether the comment is about the current head, while a
// slower run is still busy with another commit.
func (t *thread) isNewerThan(commit, head string) bool {
	return len(t.comments) > 0 && commit != head && markerOf(t.comments[0]).commit == head
}

// stick makes body the step's one comment, and returns its address.
func (t *thread) stick(ctx context.Context, body redact.Text) (address string, err error) {
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		if len(t.comments) > 0 {
			if address, err = t.update(ctx, body); statusOf(err) != http.StatusNotFound {
				return address, err
			}
		} else if address, err = t.create(ctx, body); !isUncertain(err) {
			return address, err
		}
		// The comment may have been made after all, or has just been deleted.
		if err := t.patience.backOff(ctx, attempt); err != nil {
			return "", err
		}
		if err := t.refresh(ctx); err != nil {
			return "", err
		}
	}
	if len(t.comments) > 0 {
		return t.update(ctx, body)
	}
	return "", err
}

func (t *thread) create(ctx context.Context, body redact.Text) (string, error) {
	created, _, err := t.api.Issues.CreateComment(ctx, t.owner, t.name, t.pull.Number, &api.IssueComment{Body: new(body.String())})
	if err != nil {
		return "", writeFailure("posting the comment", err)
	}
	// Another run, or a request of ours that arrived late, may have made one too.
	if t.refresh(ctx) == nil && len(t.comments) > 1 {
		return t.update(ctx, body)
	}
	return created.GetHTMLURL(), nil
}

// update writes body into the oldest comment, and deletes the others.
func (t *thread) update(ctx context.Context, body redact.Text) (string, error) {
	oldest := t.comments[0]
	if oldest.GetBody() != body.String() {
		if _, _, err := t.api.Issues.EditComment(ctx, t.owner, t.name, oldest.GetID(), &api.IssueComment{Body: new(body.String())}); err != nil {
			return "", writeFailure("updating the comment", err)
		}
	}
	for _, extra := range t.comments[1:] {
		if _, err := t.api.Issues.DeleteComment(ctx, t.owner, t.name, extra.GetID()); err != nil && statusOf(err) != http.StatusNotFound {
			return "", writeFailure("deleting a second copy of the comment", err)
		}
	}
	return oldest.GetHTMLURL(), nil
}
