package gitea

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
	"github.com/fumehood/fumehood/redact"
)

type review struct {
	entity
	User     user
	State    string
	Commit   string `json:"commit_id"`
	Comments int    `json:"comments_count"`
}

func (r review) isPending() bool { return r.State == "PENDING" }

// inlineComment is a comment on one line. Gitea has no threads: it shows the
// comments of a line together, and a reply joins the review that it answers.
type inlineComment struct {
	comment
	Resolver user
	Path     string
	NewLine  int    `json:"position"`
	OldLine  int    `json:"original_position"`
	DiffHunk string `json:"diff_hunk"` // ends with the comment's line
}

func (m inlineComment) place() forge.Place {
	return forge.Place{Path: m.Path, Line: max(m.NewLine, m.OldLine), Left: m.NewLine == 0}
}

func (c conversation) reviews(ctx context.Context) ([]review, error) {
	if err := c.findLogin(ctx); err != nil {
		return nil, err
	}
	all, err := list[review](ctx, c.client, c.path("/pulls/%d/reviews", c.pull.Number))
	return all, failure("reading the reviews", err)
}

func (c conversation) inlineComments(ctx context.Context, r review) ([]inlineComment, error) {
	all, err := list[inlineComment](ctx, c.client, c.path("/pulls/%d/reviews/%d/comments", c.pull.Number, r.ID))
	return all, failure("reading the inline comments", err)
}

func (c conversation) Threads(ctx context.Context) (threads []forge.Thread, err error) {
	reviews, err := c.reviews(ctx)
	if err != nil {
		return nil, err
	}
	for _, r := range reviews {
		mayAnswer := slices.ContainsFunc(threads, func(t forge.Thread) bool { return t.Commit == r.Commit })
		if r.Comments == 0 || r.isPending() || !c.isOurs(r.User) && !mayAnswer {
			continue
		}
		comments, err := c.inlineComments(ctx, r)
		for _, m := range comments {
			if err == nil {
				threads, err = c.addToThreads(ctx, threads, m, r.Commit)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return threads, nil
}

// addToThreads makes a thread of a comment of ours, and a reply of any other on its line.
func (c conversation) addToThreads(ctx context.Context, threads []forge.Thread, m inlineComment, commit string) (_ []forge.Thread, err error) {
	answers := func(t forge.Thread) bool { return t.Commit == commit && t.Place == m.place() }
	if c.isOurs(m.User) {
		line := m.DiffHunk[strings.LastIndexByte(m.DiffHunk, '\n')+1:]
		t := forge.Thread{
			Comment: forge.Comment{ID: m.ID, Inline: true, Body: m.Body, URL: m.HTMLURL},
			Place:   m.place(), Commit: commit, LineText: line[min(1, len(line)):],
		}
		if m.Resolver.Login == "" {
			t.Handle = fmt.Sprint(m.ID)
		}
		t.Dismissed, err = c.canWrite(ctx, m.Resolver, c.pull)
		return append(threads, t), err
	}
	if !slices.ContainsFunc(threads, answers) {
		return threads, nil
	}
	writer, err := c.canWrite(ctx, m.User, c.pull)
	for i := range threads {
		if t := &threads[i]; answers(*t) {
			if t.Answered = true; writer {
				t.Replies = append(t.Replies, forge.Reply{Author: m.User.Login, Body: m.Body})
			}
		}
	}
	return threads, err
}

// Resolve does nothing on a server that has no call for it, as Gitea 1.25 has not.
func (c conversation) Resolve(ctx context.Context, thread forge.Thread) error {
	if thread.Handle == "" {
		return nil
	}
	_, err := c.api.Call(ctx, http.MethodPost, c.path("/pulls/comments/%s/resolve", thread.Handle), nil, nil)
	if rest.StatusOf(err)/100 == 4 {
		return nil
	}
	return failure("resolving a thread", err)
}

type newComment struct {
	Path    string `json:"path"`
	Body    string `json:"body"`
	NewLine int    `json:"new_position"`
	OldLine int    `json:"old_position"`
}

// Review puts each thread on its last line, since Gitea has no ranges.
func (c conversation) Review(ctx context.Context, body redact.Text, threads []forge.NewThread) error {
	begun, err := c.pendingComments(ctx)
	if err != nil {
		return err
	}
	var comments []newComment
	for _, t := range threads {
		m := newComment{Path: t.Path, Body: t.Body.String(), NewLine: t.Line}
		if t.Left {
			m.NewLine, m.OldLine = 0, t.Line
		}
		if !slices.Contains(begun, m) {
			comments = append(comments, m)
		}
	}
	_, err = c.api.Call(ctx, http.MethodPost, c.path("/pulls/%d/reviews", c.pull.Number), struct {
		text
		Event    string       `json:"event"`
		Commit   string       `json:"commit_id"`
		Comments []newComment `json:"comments"`
	}{text{body.String()}, "COMMENT", c.pull.Head.SHA, comments}, nil)
	return failure("posting the inline comments", err)
}

// pendingComments returns what a request left that the server did not finish.
// Gitea stores a review's comments one by one, and the next review takes them along.
func (c conversation) pendingComments(ctx context.Context) (begun []newComment, err error) {
	reviews, err := c.reviews(ctx)
	i := slices.IndexFunc(reviews, func(r review) bool { return r.isPending() && c.isOurs(r.User) })
	if err != nil || i < 0 {
		return nil, err
	}
	if reviews[i].Commit != c.pull.Head.SHA {
		_, err := c.api.Call(ctx, http.MethodDelete, c.path("/pulls/%d/reviews/%d", c.pull.Number, reviews[i].ID), nil, nil)
		return nil, failure("deleting an unfinished review", err)
	}
	comments, err := c.inlineComments(ctx, reviews[i])
	for _, m := range comments {
		begun = append(begun, newComment{m.Path, m.Body, m.NewLine, m.OldLine})
	}
	return begun, err
}
