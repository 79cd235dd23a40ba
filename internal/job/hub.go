package job

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/github"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/scopes"
)

// The variables that hold the supervisor's credentials for GitHub.
const (
	tokenVariable  = "GITHUB_TOKEN"
	appIDVariable  = "FUMEHOOD_APP_ID"
	appKeyVariable = "FUMEHOOD_APP_PRIVATE_KEY"
)

// GitHubSecrets makes [Request.Secrets] of the credentials for GitHub.
func GitHubSecrets(token, appID, appKey string) map[string]string {
	return map[string]string{tokenVariable: token, appIDVariable: appID, appKeyVariable: appKey}
}

// hub is the run's connection to GitHub.
type hub struct {
	runner    actions.Context
	transport http.RoundTripper
	app       *scopes.App    // nil without one
	client    *github.Client // nil without a repository
	readToken github.TokenSource
	pull      *github.Pull

	statements []github.Statement // for the comment
}

// connect prepares the clients, once. It makes no request.
func (j *job) connect() (err error) {
	if j.transport != nil {
		return nil
	}
	j.runner = actions.ReadContext()
	if j.transport, err = broker.NewTransport(j.getenv); err != nil || j.runner.Repository == "" {
		return err
	}
	if err := j.openApp(); err != nil {
		return err
	}
	config := github.Config{APIURL: j.runner.APIURL, Repository: j.runner.Repository, Transport: j.transport, Redactor: j.Redactor}
	if j.readToken, err = j.token(scopes.Set{scopes.Contents: scopes.Read, scopes.PullRequests: scopes.Read}); err != nil {
		return err
	}
	if config.PublishToken, err = j.token(scopes.Set{scopes.Contents: scopes.Read, scopes.PullRequests: scopes.Write}); err != nil {
		return err
	}
	config.Token, config.Anonymous = j.readToken, j.app == nil && j.getenv(tokenVariable) == ""
	j.client, err = github.New(config)
	return err
}

func (j *job) openApp() (err error) {
	id, key := j.getenv(appIDVariable), j.getenv(appKeyVariable)
	if id == "" && key == "" {
		return nil
	} else if id == "" || key == "" {
		return fmt.Errorf("an App needs both its id and its private key: the inputs app-id and app-private-key, or %s and %s", appIDVariable, appKeyVariable)
	}
	j.app, err = scopes.NewApp(scopes.AppConfig{
		ID: id, PrivateKey: []byte(key), APIURL: j.runner.APIURL, Transport: j.transport,
		OnSecret: func(secret string) { j.learn("app-token", secret) },
	})
	return err
}

func (j *job) hasToken() bool {
	return j.client != nil && (j.app != nil || j.getenv(tokenVariable) != "")
}

// token returns a source of tokens for set. With an App they carry no more, and
// none is minted before it is asked for.
func (j *job) token(set scopes.Set) (github.TokenSource, error) {
	if j.app == nil {
		return func(context.Context) (string, error) { return j.getenv(tokenVariable), nil }, nil
	}
	source, err := j.app.TokenSource(j.runner.Repository, set)
	if err != nil {
		return nil, err
	}
	return source.Token, nil
}

// resolvePull returns the pull request that the event or the setting names, or nil.
func (j *job) resolvePull(ctx context.Context, fromAnyone bool) (*github.Pull, error) {
	if err := j.connect(); err != nil {
		return nil, err
	}
	if j.client == nil && j.policy.PR != 0 {
		return nil, j.policy.Blame("pr", errors.New("set GITHUB_REPOSITORY to the owner/name that this pull request belongs to"))
	} else if j.client == nil {
		return nil, nil
	}
	payload, err := actions.Event()
	if err != nil {
		return nil, err
	}
	return j.client.Resolve(ctx, github.Trigger{Event: j.runner.EventName, Payload: payload, Commit: j.runner.Commit, Number: j.policy.PR, AllOutsiders: fromAnyone})
}

// anyPull returns the pull request, or nil, whether or not it may be reviewed.
// The policy, which decides that, is read from its base.
func (j *job) anyPull(ctx context.Context) (*github.Pull, error) {
	if j.pull != nil {
		return j.pull, nil
	}
	pull, err := j.resolvePull(ctx, true)
	if skip, ok := errors.AsType[*github.Skip](err); ok {
		return skip.Pull, nil
	}
	return pull, err
}

// findPullRequest pins the commits that the rest of the run is about.
func (j *job) findPullRequest(ctx context.Context) (err error) {
	if err := j.connect(); err != nil || !j.isReview() {
		return err
	}
	j.pull, err = j.resolvePull(ctx, j.policy.Outsiders == policy.OutsidersAll)
	if skip, ok := errors.AsType[*github.Skip](err); ok {
		j.pull = skip.Pull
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
		return fmt.Errorf("publishing needs a token; set %s, or publish to none", tokenVariable)
	}
	return nil
}
