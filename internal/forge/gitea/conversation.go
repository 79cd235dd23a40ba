package gitea

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
	"github.com/fumehood/fumehood/redact"
)

type conversation struct {
	*client
	pull *forge.Pull
}

func (c *client) Conversation(pull *forge.Pull) forge.Conversation { return conversation{c, pull} }

type comment struct {
	entity
	User    user
	Body    string
	HTMLURL string `json:"html_url"`
}

type text struct {
	Body string `json:"body"`
}

var errMoved = errors.New("commits have been pushed since, and Gitea gives the diff of the present head alone")

func (c *client) Diff(ctx context.Context, pull *forge.Pull) (forge.Diff, error) {
	var diff bytes.Buffer
	_, err := c.api.Call(ctx, http.MethodGet, c.path("/pulls/%d.diff", pull.Number), nil, &diff, func(r *http.Request) { r.Header.Set("Accept", "text/x-diff") })
	if err == nil { // that is of whichever head is current, so ask afterwards which that is
		var head string
		if head, err = c.Conversation(pull).Head(ctx); err == nil && head != pull.Head.SHA {
			err = errMoved
		}
	}
	return forge.Diff{Text: diff.Bytes()}, failure("reading the pull request's diff", err)
}

func (c conversation) Head(ctx context.Context) (string, error) {
	now, err := c.pullRequest(ctx, c.pull.Number)
	return now.Head.SHA, err
}

func (c conversation) Hunks(ctx context.Context) (map[string][]*gitdiff.TextFragment, error) {
	diff, err := c.Diff(ctx, c.pull)
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(diff.Text))
	byPath := map[string][]*gitdiff.TextFragment{}
	for _, f := range files {
		if f.IsDelete {
			f.NewName = f.OldName
		}
		byPath[f.NewName] = f.TextFragments
	}
	return byPath, failure("reading the pull request's diff", err)
}

func (c conversation) Comments(ctx context.Context) (ours []forge.Comment, err error) {
	if err := c.findLogin(ctx); err != nil {
		return nil, err
	}
	all, err := list[comment](ctx, c.client, c.path("/issues/%d/comments", c.pull.Number))
	for _, m := range all {
		if c.isOurs(m.User) {
			ours = append(ours, forge.Comment{ID: m.ID, Body: m.Body, URL: m.HTMLURL})
		}
	}
	return ours, failure("reading the pull request's comments", err)
}

func (c conversation) Create(ctx context.Context, body redact.Text) (forge.Comment, error) {
	var m comment
	_, err := c.api.Call(ctx, http.MethodPost, c.path("/issues/%d/comments", c.pull.Number), text{body.String()}, &m)
	return forge.Comment{ID: m.ID, Body: m.Body, URL: m.HTMLURL}, failure("posting the comment", err)
}

func (c conversation) Edit(ctx context.Context, m forge.Comment, body redact.Text) error {
	_, err := c.api.Call(ctx, http.MethodPatch, c.path("/issues/comments/%d", m.ID), text{body.String()}, nil)
	return failure("updating the comment", err)
}

func (c conversation) Delete(ctx context.Context, m forge.Comment) (err error) {
	if m.Inline { // Gitea answers that it has deleted one, and keeps it
		_, err = c.api.Call(ctx, http.MethodPatch, c.path("/issues/comments/%d", m.ID), text{"This was posted twice; see the other copy."}, nil)
	} else {
		_, err = c.api.Call(ctx, http.MethodDelete, c.path("/issues/comments/%d", m.ID), nil, nil)
	}
	if errors.Is(err, forge.ErrGone) {
		return nil
	}
	return failure("deleting a second copy of a comment", err)
}

// Check posts a commit status, which has room for the title alone.
func (c conversation) Check(ctx context.Context, check forge.Check) error {
	status := map[string]string{"context": check.Name, "state": "failure", "description": check.Title.String(), "target_url": check.URL}
	if check.Passed {
		status["state"] = "success"
	}
	_, err := c.api.Call(ctx, http.MethodPost, c.path("/statuses/%s", check.Commit), status, nil)
	if rest.StatusOf(err) == http.StatusForbidden {
		return errors.New("the token may not post a commit status; give an access token of someone with write access, with the scopes " + tokenScopes)
	}
	return failure("posting the commit status", err)
}

// findLogin learns the name under which our comments appear.
func (c *client) findLogin(ctx context.Context) error {
	if c.login != "" {
		return nil
	}
	me, err := rest.Get[user](ctx, c.api, "user")
	if c.login = me.Login; err == nil && me.Login == "" {
		err = errors.New("the reply names nobody")
	}
	return failure("finding out whose token this is", err)
}

func (c *client) isOurs(who user) bool { return strings.EqualFold(who.Login, c.login) }
