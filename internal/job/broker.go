package job

import (
	"context"
	"errors"
	"os"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/runner"
)

// openBroker opens the sandbox's only door (P3).
func (j *job) openBroker(ctx context.Context) (err error) {
	p := j.policy
	if j.APIKey != "" && len(p.Providers) != 1 {
		return errors.New("api-key is the key of one provider; set agent or one provider, or give several keys through their own variables")
	}
	config := broker.Config{
		Providers: p.Providers, MaxRequests: p.MaxRequests, MaxTokens: p.MaxTokens,
		Getenv: j.getenv, Redactor: j.Redactor, Transport: j.transport, OnEvent: j.brokerEvent, Stop: j.abort,
	}
	if j.APIKey != "" {
		config.Getenv = func(name string) string {
			if name == broker.KeyVariable(p.Providers[0]) {
				return j.APIKey
			}
			return j.getenv(name)
		}
	}
	for _, c := range p.Credentials {
		config.Credentials = append(config.Credentials, broker.Credential{Name: c.Name, URL: c.Value})
	}
	if config.AllowHosts, err = broker.ParseHosts(p.AllowHosts...); err != nil {
		return p.Blame("allow-host", err)
	}
	if config.UnsafeHosts, err = broker.ParseHosts(p.UnsafeHosts...); err != nil {
		return p.Blame("unsafe-allow-host", err)
	}
	if config.GitHub, err = j.agentsGitHub(ctx); err != nil {
		return err
	}
	if p.Tools != "" {
		if err := j.openTools(ctx); err != nil {
			return err
		}
		config.MCP = j.tools
	}
	if j.broker, err = broker.New(config); err != nil {
		return err
	}
	j.atExit(j.broker.Close)
	for name, placeholder := range j.broker.Placeholders() {
		j.learn(name, placeholder)
	}
	listener := j.sandbox.Listener()
	if j.sandbox.Isolation() == runner.Landlock { // it has no loopback of its own
		listener = broker.OnlyUser(listener, os.Geteuid())
	}
	j.broker.Serve(listener)
	return nil
}

func (j *job) agentsGitHub(ctx context.Context) (*broker.GitHub, error) {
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
	return &broker.GitHub{
		APIURL: j.runner.APIURL, GraphQLURL: j.runner.GraphQLURL, Repository: j.runner.Repository,
		PullRequest: j.report.PullRequest, Scopes: j.policy.Scopes, Token: token,
	}, nil
}

// closeBroker shuts the door, and notes what went through it.
func (j *job) closeBroker() error {
	if j.tools != nil {
		j.tools.Close()
	}
	err := j.broker.Close()
	j.report.Usage = audit.Usage(j.broker.Usage())
	for _, host := range j.broker.RefusedHosts() {
		j.report.RefusedHosts = append(j.report.RefusedHosts, j.text(host.String()))
	}
	return err
}
