package forge

import "context"

// Related reads what lies around a pull request. Each call uses a token for
// just the permission that it names.
type Related interface {
	// Issues returns the repository's issues that the pull request closes (issues:read).
	Issues(ctx context.Context) ([]Issue, error)
	// CheckRuns returns the results of checks on the head (checks:read).
	CheckRuns(ctx context.Context) ([]CheckResult, error)
	// Statuses returns the head's commit statuses (statuses:read).
	Statuses(ctx context.Context) ([]CheckResult, error)
	// Acknowledge reacts to the comment that is Pull.Request.
	Acknowledge(ctx context.Context) error
}

// Issue is an issue, with the comments of people with write access alone.
type Issue struct {
	Number   int     `json:"number"`
	Title    string  `json:"title"`
	Body     string  `json:"body"`
	Author   string  `json:"author"`
	State    string  `json:"state"`
	Comments []Reply `json:"comments"`
}

// CheckResult is what some check says of a commit.
type CheckResult struct {
	Name    string `json:"name"`
	State   string `json:"state"`
	Summary string `json:"summary,omitempty"`
}
