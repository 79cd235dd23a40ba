package job

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/github"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/publish"
)

// forges are asked in turn whether the run is on them.
var forges = []forge.Connector{github.Connect}

// GitHubSecrets makes [Request.Secrets] of the credentials for GitHub.
func GitHubSecrets(token, appID, appKey string) map[string]string {
	return map[string]string{github.TokenVariable: token, github.AppIDVariable: appID, github.AppKeyVariable: appKey}
}

// connection is the run's way to its forge.
type connection struct {
	runner    actions.Context
	transport http.RoundTripper
	forge     forge.Forge // nil without a repository
	pull      *forge.Pull

	statements []publish.Statement // for the comment
}

// connect finds the forge, once. It makes no request.
func (j *job) connect() (err error) {
	if j.transport != nil {
		return nil
	}
	j.runner = actions.ReadContext()
	j.transport, err = broker.NewTransport(j.getenv)
	for _, connect := range forges {
		if err == nil && j.forge == nil {
			j.forge, err = connect(forge.Config{
				Run: j.runner, Event: actions.Event, Getenv: j.getenv, Transport: j.transport,
				OnSecret: func(secret string) { j.learn("app-token", secret) },
			})
		}
	}
	return err
}

func (j *job) hasToken() bool { return j.forge != nil && j.forge.HasToken() }

// resolvePull returns the pull request that the event or the setting names, or nil.
func (j *job) resolvePull(ctx context.Context) (*forge.Pull, error) {
	switch err := j.connect(); {
	case err != nil:
		return nil, err
	case j.forge != nil:
		return j.forge.Resolve(ctx, j.policy.PR)
	case j.policy.PR != 0:
		return nil, j.policy.Blame("pr", errors.New("set GITHUB_REPOSITORY to the owner/name that this pull request belongs to"))
	}
	return nil, nil
}

// anyPull returns the pull request, or nil, whether or not it may be reviewed.
// The policy, which decides that, is read from its trusted commit.
func (j *job) anyPull(ctx context.Context) (*forge.Pull, error) {
	if j.pull != nil {
		return j.pull, nil
	}
	pull, err := j.resolvePull(ctx)
	if is[*forge.Skip](err) {
		return nil, nil
	}
	return pull, err
}

// findPullRequest pins the commits that the rest of the run is about.
func (j *job) findPullRequest(ctx context.Context) (err error) {
	if err := j.connect(); err != nil || !j.isReview() {
		return err
	}
	if j.pull, err = j.resolvePull(ctx); err == nil && j.pull != nil && j.policy.Outsiders != policy.OutsidersAll {
		err = j.forge.Admit(ctx, j.pull)
	}
	if j.report.Repository = j.text(j.runner.Repository); j.pull != nil {
		j.report.PullRequest, j.report.Head, j.report.Base = j.pull.Number, j.text(j.pull.Head.SHA), j.text(j.pull.Base.SHA)
	}
	mustPost := j.savedIn != "" || j.policy.Asked("publish")
	switch {
	case err != nil || !mustPost || j.policy.Publish == policy.PublishNone:
		return err
	case j.pull == nil:
		return errors.New("there is no pull request to publish on; run on one of its events, or set pr and GITHUB_REPOSITORY")
	case !j.hasToken():
		return fmt.Errorf("publishing needs a token; set %s, or publish to none", github.TokenVariable)
	}
	return nil
}
