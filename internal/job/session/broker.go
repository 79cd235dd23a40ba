package session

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
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/internal/review/coverage"
	"github.com/fumehood/fumehood/internal/tools"
	"github.com/fumehood/fumehood/runner"
)

// openBroker opens the sandbox's only way out (P3).
func (s *session) openBroker(ctx context.Context, box sandbox, typed *tools.Server, sent *coverage.Sent) (_ *broker.Broker, err error) {
	p := s.plan.Policy
	if s.plan.APIKey != "" && len(s.task.Providers) != 1 {
		return nil, errors.New("api-key is the key of one provider; set agent or one provider, or give several keys through their own variables")
	}
	shared := broker.Config{MaxRequests: p.MaxRequests, MaxTokens: p.MaxTokens, Redactor: s.rec.Redactor, Transport: s.plan.Forge.Transport, OnEvent: s.brokerEvent, Stop: s.rec.Abort}
	config := route.Config{Providers: s.task.Providers, MayReach: p.MayReach, Getenv: s.plan.Getenv, ReadFile: s.plan.ReadCredentials, OnAnswer: s.onAnswer}
	if s.subject.Change != nil {
		config.OnShown = sent.Add
	}
	if s.plan.APIKey != "" {
		config.Getenv = model.WithKey(s.plan.Getenv, s.task.Providers[0], s.plan.APIKey)
	}
	for _, c := range p.Credentials {
		config.Credentials = append(config.Credentials, keyed.Credential{Name: c.Name, URL: c.Value})
	}
	if config.Tunnel, err = s.agentsReach(); err != nil {
		return nil, err
	}
	if config.GitHub, err = s.agentsGitHub(ctx); err != nil {
		return nil, err
	}
	if typed != nil {
		shared.MCP = typed
	}
	b := broker.New(shared)
	s.rec.AtExit(b.Close)
	if err := route.Open(b, config); err != nil {
		return nil, err
	}
	if err := b.Prepare(ctx); err != nil {
		return nil, err
	}
	listener := box.Listener()
	if box.Isolation() == runner.Landlock { // it has no loopback of its own
		listener = broker.OnlyUser(listener, os.Geteuid())
	}
	b.Serve(listener)
	box.serveDirect(box.Sandbox, b)
	return b, nil
}

func (s *session) agentsGitHub(ctx context.Context) (*github.Config, error) {
	if !s.plan.Forge.HasToken() {
		return nil, nil
	}
	token, err := s.plan.Forge.Token(s.plan.Policy.Scopes)
	if err != nil {
		return nil, err
	}
	if _, err := token(ctx); err != nil { // an App that lacks a scope fails here, not in the agent's hands
		return nil, err
	}
	for _, scope := range s.plan.Policy.Scopes.Strings() {
		s.rec.Report.Scopes = append(s.rec.Report.Scopes, s.rec.Text(scope))
	}
	number := 0
	if s.subject.Pull != nil {
		number = s.subject.Pull.Number
	}
	api := s.plan.Forge.API()
	return &github.Config{
		APIURL: api.URL, GraphQLURL: api.GraphQLURL, Judge: api.Judge, Parameters: api.Parameters, Repository: s.plan.Forge.Runner.Repository,
		PullRequest: number, Commits: s.commits(), Locate: s.positions(ctx), Scopes: s.plan.Policy.Scopes, Token: token,
	}, nil
}

// closeBroker notes what went through the broker, once nothing more can.
func (s *session) closeBroker(b *broker.Broker, typed *tools.Server) error {
	if typed != nil {
		typed.Close()
	}
	err := b.Close()
	s.rec.Report.Usage = audit.Usage(b.Usage())
	s.rec.Report.Agent = s.rec.Text(s.plan.Policy.Agent)
	for _, name := range b.Models() {
		s.rec.Report.Models = append(s.rec.Report.Models, s.rec.Text(name))
	}
	for _, host := range b.RefusedHosts() {
		s.rec.Report.RefusedHosts = append(s.rec.Report.RefusedHosts, s.rec.Text(host))
	}
	return err
}

// drafts returns what the agent tried to post through the broker.
func drafts(b *broker.Broker) (drafts []outbox.Draft) {
	for _, d := range b.Drafts() {
		draft := outbox.Draft{Body: d.Body}
		for _, f := range d.Findings {
			severity, _ := review.ParseSeverity(f.Severity) // without one it is rated later
			draft.Findings = append(draft.Findings, review.Entry{Path: f.Path, Line: f.Line, StartLine: f.StartLine, Side: f.Side, Body: f.Body, Severity: severity})
		}
		drafts = append(drafts, draft)
	}
	return drafts
}
