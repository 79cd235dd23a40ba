package github

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	api "github.com/google/go-github/v62/github"
)

// Pull is a pull request with its commits pinned. As JSON it is pr.json.
type Pull struct {
	Version    int      `json:"version"`
	Repository string   `json:"repository"`
	Number     int      `json:"number"`
	URL        string   `json:"url"`
	Title      string   `json:"title"`
	Body       string   `json:"body"`
	Author     string   `json:"author"`
	Labels     []string `json:"labels"`
	Draft      bool     `json:"draft"`
	Fork       bool     `json:"fork"`
	Base       Branch   `json:"base"`
	Head       Branch   `json:"head"`
	// Request is the comment that asked for this run, if its author has write access.
	Request string `json:"request,omitempty"`

	// Trusted is the commit from which the operator's files are read. It is
	// empty if the token may not look it up; then no such file can be read.
	Trusted string `json:"-"`
	// Queued says that Head is a merge queue's commit. Its review is not posted,
	// since it is of no commit that the pull request has.
	Queued bool `json:"-"`
	// ReadOnly says that this run is given a read-only token whatever it asks for.
	ReadOnly bool `json:"-"`
}

// Branch is one end of a pull request.
type Branch struct {
	Repository string `json:"repository"` // empty if the fork was deleted
	Ref        string `json:"ref"`
	SHA        string `json:"sha"`
}

// JSON returns the content of pr.json.
func (p *Pull) JSON() []byte {
	data, _ := json.MarshalIndent(p, "", "  ") // strings and numbers always encode
	return append(data, '\n')
}

// Trigger is what started a run.
type Trigger struct {
	Event   string // GITHUB_EVENT_NAME; empty outside a workflow
	Payload []byte
	Commit  string // GITHUB_SHA
	Number  int    // the setting pr; 0 takes the event's pull request
	// AllOutsiders reviews a fork's pull request without anyone's approval.
	AllOutsiders bool
}

// Skip is the error for a run that should end well without a review.
type Skip struct {
	Reason string // holds no text of an outsider's
	Pull   *Pull  // nil if the event is about none
}

func (s *Skip) Error() string { return s.Reason }

// event holds what we read of any event's payload.
type event struct {
	Action      string
	Sender      *api.User
	PullRequest *api.PullRequest `json:"pull_request"`
	Issue       *api.Issue
	Comment     *api.IssueComment
	WorkflowRun *api.WorkflowRun `json:"workflow_run"`
	MergeGroup  *api.MergeGroup  `json:"merge_group"`
}

// Resolve returns the pull request to review, or nil if the trigger is of a
// kind that has none. It makes no request if the payload is enough.
func (c *Client) Resolve(ctx context.Context, trigger Trigger) (*Pull, error) {
	var e event
	if len(trigger.Payload) > 0 {
		if err := json.Unmarshal(trigger.Payload, &e); err != nil {
			return nil, fmt.Errorf("the file that GITHUB_EVENT_PATH names is not an event: %w", err)
		}
	}
	found, inEvent, err := c.find(ctx, trigger, e)
	if err != nil || found == nil {
		return nil, err
	}
	pull, err := c.pin(found)
	if err != nil {
		return nil, err
	}
	pull.Queued, pull.ReadOnly = inEvent && e.MergeGroup != nil, getsReadOnlyToken(trigger.Event, e, pull)
	if pull.Trusted, err = c.trustedCommit(ctx, trigger, pull); err != nil {
		return nil, err
	}
	if inEvent && trigger.Event == "issue_comment" {
		if writer, err := c.startedByWriter(ctx, e); err != nil {
			return nil, err
		} else if writer {
			pull.Request = e.Comment.GetBody()
		}
	}
	if !trigger.AllOutsiders {
		candidate := candidate{Pull: pull, event: e, eventName: trigger.Event, inEvent: inEvent, pushedAt: found.GetHead().GetRepo().GetPushedAt().Time}
		if err := c.admit(ctx, candidate); err != nil {
			return nil, err
		}
	}
	return pull, nil
}

// find returns the pull request, and whether it is the one that the event is about.
func (c *Client) find(ctx context.Context, trigger Trigger, e event) (pull *api.PullRequest, inEvent bool, err error) {
	number := trigger.Number
	switch {
	case e.PullRequest != nil && (number == 0 || number == e.PullRequest.GetNumber()):
		return e.PullRequest, true, nil
	case trigger.Event == "merge_group" && number == 0:
		pull, err = c.queued(e.MergeGroup)
		return pull, true, err
	case e.WorkflowRun != nil:
		if pull, err = c.findForRun(ctx, e.WorkflowRun, number); err != nil || pull != nil {
			return pull, true, err
		}
		if number == 0 {
			return nil, false, &Skip{Reason: "the workflow run belongs to no open pull request"}
		}
	case trigger.Event == "issue_comment" && e.Issue != nil && e.Issue.IsPullRequest():
		number = cmp.Or(number, e.Issue.GetNumber())
		if inEvent = number == e.Issue.GetNumber(); e.Action == "deleted" {
			return nil, false, &Skip{Reason: "the comment was deleted"}
		}
	case number != 0:
	case trigger.Event == "issue_comment" && e.Issue != nil:
		return nil, false, &Skip{Reason: "the comment is on an issue, not on a pull request"}
	case slices.Contains([]string{"pull_request", "pull_request_target", "issue_comment", "workflow_run"}, trigger.Event):
		return nil, false, fmt.Errorf("the %s event names no pull request; check GITHUB_EVENT_PATH, or set pr", trigger.Event)
	default:
		return nil, false, nil
	}
	if pull, _, err = c.api.PullRequests.Get(ctx, c.owner, c.name, number); err != nil {
		return nil, false, failure(fmt.Sprintf("reading pull request %d", number), err)
	}
	return pull, inEvent, nil
}

// queued describes the change that waits in a merge queue, whose branch is
// named gh-readonly-queue/BASE/pr-NUMBER-COMMIT.
func (c *Client) queued(group *api.MergeGroup) (*api.PullRequest, error) {
	var number int
	if _, err := fmt.Sscanf(path.Base(group.GetHeadRef()), "pr-%d-", &number); err != nil {
		return nil, errors.New("the merge_group event names no queued pull request; check GITHUB_EVENT_PATH, or set pr")
	}
	branch := func(ref, commit string) *api.PullRequestBranch {
		return &api.PullRequestBranch{Ref: new(strings.TrimPrefix(ref, "refs/heads/")), SHA: &commit, Repo: &api.Repository{FullName: &c.config.Repository}}
	}
	title, body, _ := strings.Cut(group.GetHeadCommit().GetMessage(), "\n\n")
	return &api.PullRequest{
		Number: &number, Title: &title, Body: &body,
		Head: branch(group.GetHeadRef(), group.GetHeadSHA()), Base: branch(group.GetBaseRef(), group.GetBaseSHA()),
	}, nil
}

// getsReadOnlyToken reports whether GitHub withholds write access from the run.
func getsReadOnlyToken(name string, e event, pull *Pull) bool {
	const dependabot = "dependabot[bot]"
	switch name {
	case "pull_request", "pull_request_review", "pull_request_review_comment":
		return pull.Fork || e.Sender.GetLogin() == dependabot
	case "pull_request_target":
		return pull.Author == dependabot
	}
	return false
}

// findForRun looks a workflow run's pull request up by its branch, since the
// payload lists none for a fork. The head stays the commit that the run saw.
func (c *Client) findForRun(ctx context.Context, run *api.WorkflowRun, number int) (*api.PullRequest, error) {
	repository := run.GetHeadRepository().GetFullName()
	owner, _, _ := strings.Cut(repository, "/")
	pulls, err := all(func(page api.ListOptions) ([]*api.PullRequest, *api.Response, error) {
		return c.api.PullRequests.List(ctx, c.owner, c.name, &api.PullRequestListOptions{State: "open", Head: owner + ":" + run.GetHeadBranch(), ListOptions: page})
	})
	if err != nil {
		return nil, failure("finding the workflow run's pull request", err)
	}
	pulls = slices.DeleteFunc(pulls, func(p *api.PullRequest) bool {
		return !strings.EqualFold(p.GetHead().GetRepo().GetFullName(), repository) || p.GetHead().GetRef() != run.GetHeadBranch() ||
			p.Head == nil || number != 0 && p.GetNumber() != number
	})
	switch len(pulls) {
	case 0:
		return nil, nil
	case 1:
		pulls[0].Head.SHA = run.HeadSHA
		return pulls[0], nil
	}
	return nil, errors.New("several open pull requests come from the workflow run's branch; choose one with pr")
}

func (c *Client) pin(p *api.PullRequest) (*Pull, error) {
	branch := func(b *api.PullRequestBranch) Branch {
		return Branch{Repository: b.GetRepo().GetFullName(), Ref: b.GetRef(), SHA: b.GetSHA()}
	}
	pull := &Pull{
		Version: 1, Repository: c.config.Repository, Number: p.GetNumber(), URL: p.GetHTMLURL(),
		Title: p.GetTitle(), Body: p.GetBody(), Author: p.GetUser().GetLogin(), Labels: []string{}, Draft: p.GetDraft(),
		Base: branch(p.Base), Head: branch(p.Head),
	}
	pull.Fork = !strings.EqualFold(pull.Head.Repository, cmp.Or(pull.Base.Repository, pull.Repository))
	for _, label := range p.Labels {
		pull.Labels = append(pull.Labels, label.GetName())
	}
	if pull.Number <= 0 || !isCommitID(pull.Head.SHA) || !isCommitID(pull.Base.SHA) {
		return nil, errors.New("the pull request lacks a number or the ids of its head and base commits; check GITHUB_EVENT_PATH")
	}
	return pull, nil
}

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }

func isCommitID(s string) bool { return (len(s) == 40 || len(s) == 64) && isHex(s) }

// currentHead returns the commit at which the pull request stands now.
func (c *Client) currentHead(ctx context.Context, pull *Pull) (string, error) {
	now, _, err := c.api.PullRequests.Get(ctx, c.owner, c.name, pull.Number)
	if err != nil {
		return "", failure(fmt.Sprintf("reading pull request %d", pull.Number), err)
	}
	return now.GetHead().GetSHA(), nil
}
