package gitea

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
)

// event holds what we read of any event's payload.
type event struct {
	Action      string
	Sender      user
	PullRequest *pullRequest `json:"pull_request"`
	Issue       *struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
	Comment *comment
}

type user struct{ Login string }

type label struct{ Name string }

type pullRequest struct {
	Number      int
	HTMLURL     string `json:"html_url"`
	Title, Body string
	User        user
	Labels      []label
	Draft       bool
	Base, Head  struct {
		Ref, SHA string
		Repo     repository
	}
}

type repository struct {
	FullName      string `json:"full_name"`
	DefaultBranch string `json:"default_branch"`
}

// isAbout reports whether the event itself concerns the pull request of that number.
func (e *event) isAbout(number int) bool {
	return e.PullRequest != nil && e.PullRequest.Number == number || e.Issue != nil && e.Issue.Number == number
}

// isComment reports whether anyone at all can have caused the run.
func (c *client) isComment(e *event) bool {
	return e.Comment != nil || strings.HasSuffix(c.Run.EventName, "_comment")
}

func (c *client) Resolve(ctx context.Context, number int) (*forge.Pull, error) {
	e, err := c.event()
	if err != nil {
		return nil, err
	}
	if number, err = c.number(e, number); number == 0 {
		return nil, err
	}
	if err := c.checkVersion(ctx); err != nil {
		return nil, err
	}
	found := e.PullRequest
	if found == nil || found.Number != number {
		if found, err = c.pullRequest(ctx, number); err != nil {
			return nil, err
		}
	}
	pull := c.pin(found)
	if err := pull.Check(); err != nil {
		return nil, err
	}
	if e.Comment != nil && e.isAbout(number) {
		if writer, err := c.startedByWriter(ctx, e, pull); err != nil {
			return nil, err
		} else if writer {
			pull.Request = e.Comment.Body
		}
	}
	pull.Trusted, err = c.trustedCommit(ctx, found)
	return pull, err
}

// number returns the pull request that the run is about, or 0.
func (c *client) number(e *event, asked int) (int, error) {
	switch {
	case e.Comment != nil && e.Action == "deleted":
		return 0, &forge.Skip{Reason: "the comment was deleted"}
	case asked != 0:
		return asked, nil
	case e.PullRequest != nil && e.PullRequest.Number != 0:
		return e.PullRequest.Number, nil
	case e.Comment != nil && e.Issue != nil && e.Issue.PullRequest == nil:
		return 0, &forge.Skip{Reason: "the comment is on an issue, not on a pull request"}
	case e.Comment != nil && e.Issue != nil && e.Issue.Number != 0:
		return e.Issue.Number, nil
	case c.isComment(e), strings.HasPrefix(c.Run.EventName, "pull_request"), c.Run.EventName == "workflow_run":
		return 0, fmt.Errorf("on Gitea, the %s event names no pull request here; check GITHUB_EVENT_PATH, or set pr", c.Run.EventName)
	}
	return 0, nil
}

// pullRequest returns a pull request as it is now.
func (c *client) pullRequest(ctx context.Context, number int) (*pullRequest, error) {
	pull, err := rest.Get[pullRequest](ctx, c.api, c.path("/pulls/%d", number))
	return &pull, failure(fmt.Sprintf("reading pull request %d", number), err)
}

func (c *client) pin(p *pullRequest) *forge.Pull {
	pull := &forge.Pull{
		Version: 1, Repository: c.Run.Repository, Number: p.Number, URL: p.HTMLURL,
		Title: p.Title, Body: p.Body, Author: p.User.Login, Labels: []string{}, Draft: p.Draft,
		Base: forge.Branch{Repository: p.Base.Repo.FullName, Ref: p.Base.Ref, SHA: p.Base.SHA},
		Head: forge.Branch{Repository: p.Head.Repo.FullName, Ref: p.Head.Ref, SHA: p.Head.SHA},
	}
	// Anyone who can read may push a pull request to refs/for (AGit). Its head is
	// then in the repository itself, and on no branch.
	pull.Fork = !strings.EqualFold(pull.Head.Repository, cmp.Or(pull.Base.Repository, pull.Repository)) || strings.HasPrefix(p.Head.Ref, "refs/")
	for _, label := range p.Labels {
		pull.Labels = append(pull.Labels, label.Name)
	}
	return pull
}

// trustedCommit returns the commit that the operator's files come from. On
// pull_request_target, Gitea's GITHUB_SHA is of the branch that the fork aims at.
func (c *client) trustedCommit(ctx context.Context, p *pullRequest) (string, error) {
	branch := p.Base.Repo.DefaultBranch
	if c.Run.EventName == "pull_request" || c.Run.EventName == "" { // no secrets for a fork, or an operator's own run
		branch = p.Base.Ref
	}
	tip, err := rest.Get[struct{ Commit struct{ ID string } }](ctx, c.api, c.path("/branches/%s", escapePath(branch)))
	if rest.StatusOf(err) != 0 || err == nil && !forge.IsCommitID(tip.Commit.ID) {
		return "", nil
	}
	return tip.Commit.ID, failure("finding the tip of the branch that is trusted", err)
}
