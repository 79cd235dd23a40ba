package github

import (
	"context"
	"errors"
	"net/http"

	api "github.com/google/go-github/v62/github"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/scopes"
)

func (c conversation) Check(ctx context.Context, check forge.Check) error {
	run := api.CreateCheckRunOptions{
		Name: check.Name, HeadSHA: check.Commit, Status: new("completed"), Conclusion: new("failure"),
		Output: &api.CheckRunOutput{Title: new(check.Title.String()), Summary: new(check.Summary.String())},
	}
	if check.Passed {
		run.Conclusion = new("success")
	}
	if check.URL != "" {
		run.DetailsURL = &check.URL
	}
	checker, err := c.restFor(scopes.Set{scopes.Checks: scopes.Write})
	if err == nil {
		_, err = checker.Call(ctx, http.MethodPost, c.path("/check-runs"), run, nil)
	}
	if err = accessFailure("posting the check", err); errors.Is(err, forge.ErrReadOnly) {
		return mayNotCheck{}
	}
	return err
}

type mayNotCheck struct{}

func (mayNotCheck) Error() string { return "the token may not post a check; grant checks: write" }

func (mayNotCheck) Is(target error) bool { return target == forge.ErrReadOnly }
