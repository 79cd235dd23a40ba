package gitea

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
)

type related conversation

func (c *client) Related(pull *forge.Pull) forge.Related { return related{c, pull} }

// The pull request's author picks the issues, and anyone can comment on them,
// so what they cost in requests is bounded.
const maxIssues, maxComments = 10, 30

// closes has the words with which Gitea, unless set otherwise, links an issue
// of the same repository. Its API does not list the links.
var closes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #([1-9]\d{0,8})\b`)
})

func (r related) Issues(ctx context.Context) (issues []forge.Issue, err error) {
	var seen []string
	for _, match := range closes().FindAllStringSubmatch(r.pull.Title+"\n"+r.pull.Body, maxIssues) {
		if slices.Contains(seen, match[1]) {
			continue
		}
		seen = append(seen, match[1])
		issue, err := r.issue(ctx, match[1])
		if err == nil {
			issues = append(issues, issue)
		} else if rest.StatusOf(err) != http.StatusNotFound {
			return nil, failure("reading the linked issues", err)
		}
	}
	return issues, nil
}

func (r related) issue(ctx context.Context, number string) (forge.Issue, error) {
	found, err := rest.Get[struct {
		Number             int
		Title, Body, State string
		User               user
	}](ctx, r.api, r.path("/issues/%s", number))
	issue := forge.Issue{Number: found.Number, Title: found.Title, Body: found.Body, Author: found.User.Login, State: found.State, Comments: []forge.Reply{}}
	if err != nil {
		return issue, err
	}
	comments, err := list[comment](ctx, r.client, r.path("/issues/%s/comments", number))
	for _, m := range comments[max(0, len(comments)-maxComments):] {
		if writer, err := r.canWrite(ctx, m.User, r.pull); err != nil {
			return issue, err
		} else if writer {
			issue.Comments = append(issue.Comments, forge.Reply{Author: m.User.Login, Body: m.Body})
		}
	}
	return issue, err
}

// CheckRuns has nothing to return: Gitea's jobs report as commit statuses.
func (r related) CheckRuns(context.Context) ([]forge.CheckResult, error) { return nil, nil }

func (r related) Statuses(ctx context.Context) (results []forge.CheckResult, err error) {
	reply, err := rest.Get[struct {
		Statuses []struct{ Context, Status, Description string }
	}](ctx, r.api, r.path("/commits/%s/status?limit=50", r.pull.Head.SHA))
	for _, status := range reply.Statuses {
		results = append(results, forge.CheckResult{Name: status.Context, State: status.Status, Summary: status.Description})
	}
	return results, failure("reading the commit statuses", err)
}

func (r related) Acknowledge(ctx context.Context) error {
	e, err := r.event()
	if err == nil && e.Comment != nil {
		_, err = r.api.Call(ctx, http.MethodPost, r.path("/issues/comments/%d/reactions", e.Comment.ID), map[string]string{"content": "eyes"}, nil)
	}
	return failure("reacting to the comment", err)
}
