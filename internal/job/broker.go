package job

import (
	"context"
	"errors"
	"os"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route"
	"github.com/fumehood/fumehood/internal/broker/route/github"
	"github.com/fumehood/fumehood/internal/broker/route/keyed"
	"github.com/fumehood/fumehood/internal/broker/route/model"
	"github.com/fumehood/fumehood/internal/hosts"
	"github.com/fumehood/fumehood/runner"
)

// openBroker opens the sandbox's only way out (P3).
func (j *job) openBroker(ctx context.Context) (err error) {
	p := j.policy
	if j.APIKey != "" && len(p.Providers) != 1 {
		return errors.New("api-key is the key of one provider; set agent or one provider, or give several keys through their own variables")
	}
	shared := broker.Config{MaxRequests: p.MaxRequests, MaxTokens: p.MaxTokens, Redactor: j.Redactor, Transport: j.transport, OnEvent: j.brokerEvent, Stop: j.abort}
	config := route.Config{Providers: p.Providers, MayReach: p.MayReach, Getenv: j.getenv}
	if j.APIKey != "" {
		config.Getenv = func(name string) string {
			if name == model.KeyVariable(p.Providers[0]) {
				return j.APIKey
			}
			return j.getenv(name)
		}
	}
	for _, c := range p.Credentials {
		config.Credentials = append(config.Credentials, keyed.Credential{Name: c.Name, URL: c.Value})
	}
	if config.Tunnel.Allow, err = hosts.ParseList(p.AllowHosts...); err != nil {
		return p.Blame("allow-host", err)
	}
	if config.Tunnel.Unsafe, err = hosts.ParseList(p.UnsafeHosts...); err != nil {
		return p.Blame("unsafe-allow-host", err)
	}
	if config.GitHub, err = j.agentsGitHub(ctx); err != nil {
		return err
	}
	if p.Tools != "" {
		if err := j.openTools(ctx); err != nil {
			return err
		}
		shared.MCP = j.tools
	}
	j.broker = broker.New(shared)
	j.atExit(j.broker.Close)
	if err := route.Open(j.broker, config); err != nil {
		return err
	}
	listener := j.sandbox.Listener()
	if j.sandbox.Isolation() == runner.Landlock { // it has no loopback of its own
		listener = broker.OnlyUser(listener, os.Geteuid())
	}
	j.broker.Serve(listener)
	return nil
}

func (j *job) agentsGitHub(ctx context.Context) (*github.Config, error) {
	if !j.hasToken() {
		return nil, nil
	}
	token, err := j.forge.Token(j.policy.Scopes)
	if err != nil {
		return nil, err
	}
	if _, err := token(ctx); err != nil { // an App that lacks a scope fails here, not in the agent's hands
		return nil, err
	}
	for _, scope := range j.policy.Scopes.Strings() {
		j.report.Scopes = append(j.report.Scopes, j.text(scope))
	}
	return &github.Config{
		APIURL: j.runner.APIURL, GraphQLURL: j.runner.GraphQLURL, Repository: j.runner.Repository,
		PullRequest: j.report.PullRequest, Scopes: j.policy.Scopes, Token: token,
	}, nil
}

// closeBroker notes what went through the broker, once nothing more can.
func (j *job) closeBroker() error {
	if j.tools != nil {
		j.tools.Close()
	}
	err := j.broker.Close()
	j.report.Usage = audit.Usage(j.broker.Usage())
	for _, host := range j.broker.RefusedHosts() {
		j.report.RefusedHosts = append(j.report.RefusedHosts, j.text(host))
	}
	return err
}
