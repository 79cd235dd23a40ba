package plan

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/gitea"
	"github.com/fumehood/fumehood/internal/forge/github"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/policy"
)

// forges are asked in turn whether the run is on them.
var forges = []forge.Connector{gitea.Connect, github.Connect}

// GitHubSecrets makes [Request.Given] of the credentials for GitHub.
func GitHubSecrets(token, appID, appKey string) map[string]string {
	return map[string]string{github.TokenVariable: token, github.AppIDVariable: appID, github.AppKeyVariable: appKey}
}

// Forge is a job's way to its forge. It outlives a plan that fails, since the
// job must then still mark its comment and revoke its tokens.
type Forge struct {
	forge.Forge // nil before Connect, and without a repository
	Runner      actions.Context
	Transport   http.RoundTripper

	name    string // that the setting forge asks for
	nameErr error
	rec     *record.Record
	getenv  func(string) string
	pulls   map[int]resolved
}

type resolved struct {
	pull *forge.Pull
	err  error
}

// NewForge returns a Forge that is not yet connected.
func NewForge(rec *record.Record, request Request) *Forge {
	f := &Forge{Runner: actions.ReadContext(), rec: rec, getenv: request.Getenv, pulls: map[int]resolved{}}
	// However early the plan fails, no token may go to another forge than was named.
	if given, err := policy.Preview(request.Settings.Only("forge"), nil, nil); err != nil {
		f.nameErr = err
	} else {
		f.name = given.Forge
	}
	return f
}

// choose takes the setting forge from the whole policy.
func (f *Forge) choose(p *policy.Policy) error {
	if f.Forge != nil && p.Forge != "" && !strings.EqualFold(p.Forge, f.API().Name) {
		return p.Blame("forge", errors.New("this file was itself read from another forge; give the setting as a flag or an input"))
	}
	f.name = p.Forge
	return nil
}

// Connect finds the forge, once. It makes no request.
func (f *Forge) Connect() error {
	if f.Transport != nil || f.nameErr != nil {
		return f.nameErr
	}
	transport, err := broker.NewTransport(f.getenv)
	for _, connect := range forges {
		if err == nil && f.Forge == nil {
			f.Forge, err = connect(forge.Config{
				Name: f.name, HasApp: f.getenv(github.AppIDVariable)+f.getenv(github.AppKeyVariable) != "",
				Run: f.Runner, Event: actions.Event, Getenv: f.getenv, Transport: transport,
				OnSecret: func(secret string) { f.rec.Learn("app-token", secret) },
			})
		}
	}
	if err == nil {
		f.Transport = transport
	}
	return err
}

// HasToken reports whether there is a forge, and a credential for it.
func (f *Forge) HasToken() bool { return f.Forge != nil && f.Forge.HasToken() }

// Pull returns the pull request that the event or the policy names, or nil. It
// asks once, so that the whole job is about the same commits.
func (f *Forge) Pull(ctx context.Context, p *policy.Policy) (*forge.Pull, error) {
	switch err := f.Connect(); {
	case err != nil:
		return nil, err
	case f.Forge == nil && p.PR != 0:
		return nil, p.Blame("pr", errors.New("set GITHUB_REPOSITORY to the owner/name that this pull request belongs to"))
	case f.Forge == nil:
		return nil, nil
	}
	r, known := f.pulls[p.PR]
	if !known {
		r.pull, r.err = f.Resolve(ctx, p.PR)
		f.pulls[p.PR] = r
	}
	return r.pull, r.err
}

// Revoke ends the tokens that were minted.
func (f *Forge) Revoke(ctx context.Context) {
	if f.Forge == nil {
		return
	}
	if err := f.Close(ctx); err != nil {
		f.rec.Note(actions.Warning, "a token of the App's stays valid for up to an hour: %v", err)
	}
}
