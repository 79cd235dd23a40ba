package github

import (
	"context"
	"net/http"
	"strings"

	api "github.com/google/go-github/v62/github"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
	"github.com/fumehood/fumehood/redact"
)

// inlineComment is a comment on lines.
type inlineComment struct {
	comment
	NodeID            string `json:"node_id"`
	InReplyTo         int64  `json:"in_reply_to_id"`
	Path, Side        string
	OriginalLine      int    `json:"original_line"`
	OriginalStartLine int    `json:"original_start_line"`
	OriginalCommit    string `json:"original_commit_id"`
	DiffHunk          string `json:"diff_hunk"` // ends with the comment's line
}

func (c conversation) Threads(ctx context.Context) (threads []forge.Thread, err error) {
	login, err := c.whoAmI(ctx)
	if err != nil {
		return nil, err
	}
	all, err := rest.List[inlineComment](ctx, c.reader, c.path("/pulls/%d/comments", c.pull.Number))
	if err != nil {
		return nil, accessFailure("reading the inline comments", err)
	}
	byID, byNode := map[int64]int{}, map[string]int{}
	for _, m := range all {
		if i, inOurs := byID[m.InReplyTo]; inOurs {
			threads[i].Answered = true
			if writer, err := c.canWrite(ctx, m.User); err != nil {
				return nil, err
			} else if writer {
				threads[i].Replies = append(threads[i].Replies, forge.Reply{Author: m.User.Login, Body: m.Body})
			}
		} else if m.InReplyTo == 0 && strings.EqualFold(m.User.Login, login) {
			byID[m.ID], byNode[m.NodeID] = len(threads), len(threads)
			line := m.DiffHunk[strings.LastIndexByte(m.DiffHunk, '\n')+1:]
			threads = append(threads, forge.Thread{
				Comment: forge.Comment{ID: m.ID, Inline: true, Body: m.Body, URL: m.HTMLURL},
				Place:   forge.Place{Path: m.Path, StartLine: m.OriginalStartLine, Line: m.OriginalLine, Left: m.Side == "LEFT"},
				Commit:  m.OriginalCommit, LineText: line[min(1, len(line)):],
			})
		}
	}
	if len(threads) == 0 {
		return nil, nil
	}
	states, err := c.threadStates(ctx)
	for _, state := range states {
		if len(state.Comments.Nodes) == 0 || err != nil {
			continue
		}
		if i, ours := byNode[state.Comments.Nodes[0].ID]; ours && state.IsResolved {
			threads[i].Dismissed, err = c.canWrite(ctx, state.ResolvedBy)
		} else if ours {
			threads[i].Handle = state.ID
		}
	}
	return threads, err
}

// threadState is what only GraphQL tells of a thread.
type threadState struct {
	ID         string
	IsResolved bool
	ResolvedBy user
	Comments   struct{ Nodes []struct{ ID string } }
}

// threadStates returns none where GraphQL is refused, so that all count as open.
func (c conversation) threadStates(ctx context.Context) (states []threadState, err error) {
	const query = `query($owner: String!, $name: String!, $number: Int!, $after: String) {
		repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
			nodes { id isResolved resolvedBy { login } comments(first: 1) { nodes { id } } }
			pageInfo { hasNextPage endCursor }
		} } }
	}`
	type page struct {
		Nodes    []threadState
		PageInfo struct {
			HasNextPage bool
			EndCursor   string
		}
	}
	type data struct {
		Repository struct{ PullRequest struct{ ReviewThreads page } }
	}
	owner, name, _ := strings.Cut(c.Run.Repository, "/")
	variables := map[string]any{"owner": owner, "name": name, "number": c.pull.Number}
	for range rest.MaxPages {
		reply, err := graphQL[data](ctx, c.reader, query, variables)
		if err != nil && rest.StatusOf(err) == 0 {
			return nil, rest.Failure("reading which threads are resolved", err)
		}
		threads := reply.Repository.PullRequest.ReviewThreads
		if states = append(states, threads.Nodes...); !threads.PageInfo.HasNextPage {
			break
		}
		variables["after"] = threads.PageInfo.EndCursor
	}
	return states, nil
}

// Resolve needs contents:write, which a reviewer is rarely given.
func (c conversation) Resolve(ctx context.Context, thread forge.Thread) error {
	if thread.Handle == "" {
		return nil
	}
	const mutation = `mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }`
	_, err := graphQL[struct{}](ctx, c.writer, mutation, map[string]any{"id": thread.Handle})
	return rest.Failure("resolving a thread", err)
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
	_, err := c.writer.Call(ctx, http.MethodPost, c.path("/pulls/%d/reviews", c.pull.Number), review, nil)
	return accessFailure("posting the inline comments", err)
}
