package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
)

const dependabot = "dependabot[bot]"

func (c *client) Resolve(ctx context.Context, number int) (*forge.Pull, error) {
	e, err := c.event()
	if err != nil {
		return nil, err
	}
	found, err := c.find(ctx, e, number)
	if err != nil || found == nil {
		return nil, err
	}
	pull, err := c.pin(found)
	if err != nil {
		return nil, err
	}
	pull.ReadOnly = runsOwnWorkflow(c.Run.EventName) && (pull.Fork || e.Sender.Login == dependabot)
	switch c.Run.EventName {
	case "pull_request":
		pull.Merge = c.Run.Commit
	case "pull_request_target":
		pull.ReadOnly = pull.Author == dependabot
	case "merge_group":
		pull.Queued = number == 0
	case "issue_comment":
		if writer, err := c.startedByWriter(ctx, e); err != nil {
			return nil, err
		} else if writer && e.isAbout(pull.Number) && e.Comment != nil {
			pull.Request = e.Comment.Body
		}
	}
	pull.Trusted, err = c.trustedCommit(ctx, pull)
	return pull, err
}

func (c *client) find(ctx context.Context, e *event, number int) (*pullRequest, error) {
	switch name := c.Run.EventName; {
	case e.PullRequest != nil && (number == 0 || number == e.PullRequest.Number):
		return e.PullRequest, nil
	case name == "merge_group" && number == 0:
		return c.queued(e.MergeGroup)
	case e.WorkflowRun != nil:
		if pull, err := c.findForRun(ctx, e.WorkflowRun, number); err != nil || pull != nil {
			return pull, err
		}
		if number == 0 {
			return nil, &forge.Skip{Reason: "the workflow run belongs to no open pull request"}
		}
	case name == "issue_comment" && e.Issue != nil && e.Issue.PullRequest != nil:
		if number = cmp.Or(number, e.Issue.Number); e.Action == "deleted" {
			return nil, &forge.Skip{Reason: "the comment was deleted"}
		}
	case number != 0:
	case name == "issue_comment" && e.Issue != nil:
		return nil, &forge.Skip{Reason: "the comment is on an issue, not on a pull request"}
	case slices.Contains([]string{"pull_request", "pull_request_target", "issue_comment", "workflow_run"}, name):
		return nil, fmt.Errorf("the %s event names no pull request; check GITHUB_EVENT_PATH, or set pr", name)
	default:
		return nil, nil
	}
	return c.pullRequest(ctx, number)
}

// pullRequest returns a pull request as it is now.
func (c *client) pullRequest(ctx context.Context, number int) (*pullRequest, error) {
	pull, err := rest.Get[pullRequest](ctx, c.reader, c.path("/pulls/%d", number))
	return &pull, rest.Failure(fmt.Sprintf("reading pull request %d", number), err)
}

// queued describes the change that waits in a merge queue, whose branch is
// named gh-readonly-queue/BASE/pr-NUMBER-COMMIT.
func (c *client) queued(group mergeGroup) (*pullRequest, error) {
	here := repository{FullName: c.Run.Repository}
	pull := &pullRequest{
		Head: branch{strings.TrimPrefix(group.HeadRef, "refs/heads/"), group.HeadSHA, here},
		Base: branch{strings.TrimPrefix(group.BaseRef, "refs/heads/"), group.BaseSHA, here},
	}
	pull.Title, pull.Body, _ = strings.Cut(group.HeadCommit.Message, "\n\n")
	if _, err := fmt.Sscanf(path.Base(group.HeadRef), "pr-%d-", &pull.Number); err != nil {
		return nil, errors.New("the merge_group event names no queued pull request; check GITHUB_EVENT_PATH, or set pr")
	}
	return pull, nil
}

// findForRun looks a workflow run's pull request up by its branch, since the
// payload lists none for a fork. The head stays the commit that the run saw.
func (c *client) findForRun(ctx context.Context, run *workflowRun, number int) (*pullRequest, error) {
	owner, _, _ := strings.Cut(run.HeadRepository.FullName, "/")
	pulls, err := rest.List[pullRequest](ctx, c.reader, c.path("/pulls"), "state=open", "head="+url.QueryEscape(owner+":"+run.HeadBranch))
	if err != nil {
		return nil, rest.Failure("finding the workflow run's pull request", err)
	}
	pulls = slices.DeleteFunc(pulls, func(p pullRequest) bool {
		return !strings.EqualFold(p.Head.Repo.FullName, run.HeadRepository.FullName) || p.Head.Ref != run.HeadBranch || number != 0 && p.Number != number
	})
	switch len(pulls) {
	case 0:
		return nil, nil
	case 1:
		pulls[0].Head.SHA = run.HeadSHA
		return &pulls[0], nil
	}
	return nil, errors.New("several open pull requests come from the workflow run's branch; choose one with pr")
}

func (c *client) pin(p *pullRequest) (*forge.Pull, error) {
	end := func(b branch) forge.Branch { return forge.Branch{Repository: b.Repo.FullName, Ref: b.Ref, SHA: b.SHA} }
	pull := &forge.Pull{
		Version: 1, Repository: c.Run.Repository, Number: p.Number, URL: p.HTMLURL,
		Title: p.Title, Body: p.Body, Author: p.User.Login, Labels: []string{}, Draft: p.Draft,
		Base: end(p.Base), Head: end(p.Head),
	}
	pull.Fork = !strings.EqualFold(pull.Head.Repository, cmp.Or(pull.Base.Repository, pull.Repository))
	for _, label := range p.Labels {
		pull.Labels = append(pull.Labels, label.Name)
	}
	return pull, pull.Check()
}
