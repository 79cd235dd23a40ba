package github

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
	"github.com/fumehood/fumehood/scopes"
)

type related conversation

func (c *client) Related(pull *forge.Pull) forge.Related { return related{c, pull} }

// The pull request's author picks the issues, and anyone can comment on them,
// so what they cost in requests is bounded.
const issuesQuery = `query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { closingIssuesReferences(first: 10) { nodes {
    number title body state author { login } repository { nameWithOwner }
    comments(last: 30) { nodes { body author { login } } }
  } } } }
}`

type linkedIssue struct {
	Number             int
	Title, Body, State string
	Author             user
	Repository         struct{ NameWithOwner string }
	Comments           struct {
		Nodes []struct {
			Body   string
			Author user
		}
	}
}

func (r related) Issues(ctx context.Context) (issues []forge.Issue, err error) {
	api, err := r.restFor(scopes.Set{scopes.Issues: scopes.Read, scopes.PullRequests: scopes.Read})
	if err != nil {
		return nil, err
	}
	owner, name, _ := strings.Cut(r.Run.Repository, "/")
	reply, err := graphQL[struct {
		Repository struct {
			PullRequest struct{ ClosingIssuesReferences struct{ Nodes []linkedIssue } }
		}
	}](ctx, api, issuesQuery, map[string]any{"owner": owner, "name": name, "number": r.pull.Number})
	for _, linked := range reply.Repository.PullRequest.ClosingIssuesReferences.Nodes {
		// A description can name an issue of any repository that the token sees.
		if !strings.EqualFold(linked.Repository.NameWithOwner, r.Run.Repository) {
			continue
		}
		issue := forge.Issue{Number: linked.Number, Title: linked.Title, Body: linked.Body, Author: linked.Author.Login, State: strings.ToLower(linked.State), Comments: []forge.Reply{}}
		for _, comment := range linked.Comments.Nodes {
			if writer, err := r.canWrite(ctx, comment.Author); err != nil {
				return nil, err
			} else if writer {
				issue.Comments = append(issue.Comments, forge.Reply{Author: comment.Author.Login, Body: comment.Body})
			}
		}
		issues = append(issues, issue)
	}
	return issues, rest.Failure("reading the linked issues", err)
}

func (r related) CheckRuns(ctx context.Context) (results []forge.CheckResult, err error) {
	api, err := r.restFor(scopes.Set{scopes.Checks: scopes.Read})
	if err != nil {
		return nil, err
	}
	reply, err := rest.Get[struct {
		CheckRuns []struct {
			Name, Status, Conclusion string
			Output                   struct{ Title, Summary string }
		} `json:"check_runs"`
	}](ctx, api, r.path("/commits/%s/check-runs?per_page=100", r.pull.Head.SHA))
	for _, run := range reply.CheckRuns {
		results = append(results, forge.CheckResult{Name: run.Name, State: cmp.Or(run.Conclusion, run.Status), Summary: strings.TrimSpace(run.Output.Title + "\n" + run.Output.Summary)})
	}
	return results, rest.Failure("reading the check runs", err)
}

func (r related) Statuses(ctx context.Context) (results []forge.CheckResult, err error) {
	api, err := r.restFor(scopes.Set{scopes.Statuses: scopes.Read})
	if err != nil {
		return nil, err
	}
	reply, err := rest.Get[struct {
		Statuses []struct{ Context, State, Description string }
	}](ctx, api, r.path("/commits/%s/status?per_page=100", r.pull.Head.SHA))
	for _, status := range reply.Statuses {
		results = append(results, forge.CheckResult{Name: status.Context, State: status.State, Summary: status.Description})
	}
	return results, rest.Failure("reading the commit statuses", err)
}

func (r related) Acknowledge(ctx context.Context) error {
	e, err := r.event()
	if err == nil && e.Comment != nil {
		_, err = r.writer.Call(ctx, http.MethodPost, r.path("/issues/comments/%d/reactions", e.Comment.ID), map[string]string{"content": "eyes"}, nil)
	}
	return accessFailure("reacting to the comment", err)
}
