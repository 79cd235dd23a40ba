package github

import (
	"context"
	"net/http"
	"strings"

	api "github.com/google/go-github/v62/github"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/redact"
)

func (c conversation) Threads(ctx context.Context) (threads []forge.Thread, err error) {
	login, err := c.whoAmI(ctx)
	if err != nil {
		return nil, err
	}
	all, err := list[comment](ctx, c.reader, c.path("/pulls/%d/comments", c.pull.Number))
	for _, m := range all {
		if m.InReplyTo == 0 && strings.EqualFold(m.User.Login, login) {
			threads = append(threads, forge.Thread{
				Comment: forge.Comment{ID: m.ID, Inline: true, Body: m.Body, URL: m.HTMLURL},
				Place:   forge.Place{Path: m.Path, StartLine: m.OriginalStartLine, Line: m.OriginalLine, Left: m.Side == "LEFT"},
			})
		}
	}
	return threads, failure("reading the inline comments", err)
}

func (c conversation) Review(ctx context.Context, body redact.Text, threads []forge.NewThread) error {
	review := api.PullRequestReviewRequest{CommitID: &c.pull.Head.SHA, Event: new("COMMENT"), Body: new(body.String())}
	for _, t := range threads {
		draft := &api.DraftReviewComment{Path: &t.Path, Line: &t.Line, Side: new("RIGHT"), Body: new(t.Body.String())}
		if t.Left {
			draft.Side = new("LEFT")
		}
		if t.StartLine != 0 {
			draft.StartLine, draft.StartSide = &t.StartLine, draft.Side
		}
		review.Comments = append(review.Comments, draft)
	}
	_, err := c.writer.call(ctx, http.MethodPost, c.path("/pulls/%d/reviews", c.pull.Number), review, nil)
	return accessFailure("posting the inline comments", err)
}
