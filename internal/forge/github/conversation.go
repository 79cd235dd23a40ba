package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	api "github.com/google/go-github/v62/github"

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
	ID      int64
	User    user
	Body    string
	HTMLURL string `json:"html_url"`
}

func (c conversation) Head(ctx context.Context) (string, error) {
	now, err := c.pullRequest(ctx, c.pull.Number)
	return now.Head.SHA, err
}

func (c conversation) Hunks(ctx context.Context) (map[string][]*gitdiff.TextFragment, error) {
	files, _, err := c.changedFiles(ctx, c.pull)
	byPath := map[string][]*gitdiff.TextFragment{}
	for _, f := range files {
		byPath[f.Filename] = hunks(f)
	}
	return byPath, rest.Failure("reading the pull request's files", err)
}

func (c conversation) Comments(ctx context.Context) (ours []forge.Comment, err error) {
	login, err := c.whoAmI(ctx)
	if err != nil {
		return nil, err
	}
	all, err := rest.List[comment](ctx, c.reader, c.path("/issues/%d/comments", c.pull.Number))
	for _, m := range all {
		if strings.EqualFold(m.User.Login, login) {
			ours = append(ours, forge.Comment{ID: m.ID, Body: m.Body, URL: m.HTMLURL})
		}
	}
	return ours, accessFailure("reading the pull request's comments", err)
}

func (c conversation) Create(ctx context.Context, body redact.Text) (forge.Comment, error) {
	var m comment
	_, err := c.writer.Call(ctx, http.MethodPost, c.path("/issues/%d/comments", c.pull.Number), api.IssueComment{Body: new(body.String())}, &m)
	return forge.Comment{ID: m.ID, Body: m.Body, URL: m.HTMLURL}, accessFailure("posting the comment", err)
}

func (c conversation) Edit(ctx context.Context, m forge.Comment, body redact.Text) error {
	_, err := c.writer.Call(ctx, http.MethodPatch, c.pathOf(m), api.IssueComment{Body: new(body.String())}, nil)
	return accessFailure("updating the comment", err)
}

func (c conversation) Delete(ctx context.Context, m forge.Comment) error {
	_, err := c.writer.Call(ctx, http.MethodDelete, c.pathOf(m), nil, nil)
	if errors.Is(err, forge.ErrGone) {
		return nil
	}
	return accessFailure("deleting a second copy of a comment", err)
}

func (c conversation) pathOf(m forge.Comment) string {
	if m.Inline {
		return c.path("/pulls/comments/%d", m.ID)
	}
	return c.path("/issues/comments/%d", m.ID)
}

// whoAmI returns the name under which our comments appear.
func (c *client) whoAmI(ctx context.Context) (string, error) {
	if c.login != "" {
		return c.login, nil
	}
	me, err := rest.Get[user](ctx, c.reader, "user")
	if status := rest.StatusOf(err); status == http.StatusForbidden || status == http.StatusNotFound || err == nil && me.Login == "" {
		// An installation's token is no user. Only GraphQL tells which App it is of.
		var reply struct{ Viewer user }
		if reply, err = graphQL[struct{ Viewer user }](ctx, c.reader, "query { viewer { login } }", nil); err == nil || rest.StatusOf(err) != 0 {
			me.Login, err = strings.TrimSuffix(cmp.Or(reply.Viewer.Login, "github-actions"), "[bot]")+"[bot]", nil
		}
	}
	c.login = me.Login
	return c.login, rest.Failure("finding out whose token this is", err)
}

// accessFailure is failure for what a token may lack the permission for. Other
// causes of a 403, such as SAML or a locked conversation, have other words.
func accessFailure(doing string, err error) error {
	if r, ok := errors.AsType[*rest.Refusal](err); ok && r.Status == http.StatusForbidden && strings.HasPrefix(r.Message, "Resource not accessible by") {
		return fmt.Errorf("%w (GitHub: %s)", forge.ErrReadOnly, r.Message)
	}
	return rest.Failure(doing, err)
}
