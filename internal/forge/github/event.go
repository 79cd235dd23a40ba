package github

import (
	"time"

	api "github.com/google/go-github/v62/github"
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
	Comment *struct {
		ID        int64
		Body      string
		User      user
		CreatedAt time.Time `json:"created_at"`
	}
	WorkflowRun *workflowRun `json:"workflow_run"`
	MergeGroup  mergeGroup   `json:"merge_group"`
}

type user struct{ Login string }

type label struct{ Name string }

type repository struct {
	FullName string        `json:"full_name"`
	PushedAt api.Timestamp `json:"pushed_at"` // on any branch
}

type pullRequest struct {
	Number      int
	HTMLURL     string `json:"html_url"`
	Title, Body string
	User        user
	Labels      []label
	Draft       bool
	Base, Head  branch
}

type branch struct {
	Ref, SHA string
	Repo     repository
}

type workflowRun struct {
	HeadSHA        string     `json:"head_sha"`
	HeadBranch     string     `json:"head_branch"`
	HeadRepository repository `json:"head_repository"`
}

type mergeGroup struct {
	HeadRef    string                   `json:"head_ref"`
	HeadSHA    string                   `json:"head_sha"`
	BaseRef    string                   `json:"base_ref"`
	BaseSHA    string                   `json:"base_sha"`
	HeadCommit struct{ Message string } `json:"head_commit"`
}

// isAbout reports whether the event itself concerns the pull request of that number.
func (e *event) isAbout(number int) bool {
	return e.PullRequest != nil && e.PullRequest.Number == number || e.Issue != nil && e.Issue.Number == number
}

// runsOwnWorkflow reports whether the event runs the workflow as the pull
// request has it. For a fork, such a run has no secrets and a read-only token.
func runsOwnWorkflow(eventName string) bool {
	return eventName == "pull_request" || eventName == "pull_request_review" || eventName == "pull_request_review_comment"
}
