package session

import (
	"fmt"
	"slices"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route"
	"github.com/fumehood/fumehood/internal/broker/route/github"
	"github.com/fumehood/fumehood/internal/broker/route/tunnel"
	"github.com/fumehood/fumehood/internal/hosts"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/runner"
)

// agentsReach returns the hosts that the agent may reach.
func (s *session) agentsReach() (reach tunnel.Config, err error) {
	p := s.plan.Policy
	if reach.Allow, err = hosts.ParseList(p.AllowHosts...); err != nil {
		return reach, p.Blame("allow-host", err)
	}
	if reach.Unsafe, err = hosts.ParseList(p.UnsafeHosts...); err != nil {
		return reach, p.Blame("unsafe-allow-host", err)
	}
	reach.NoPassword = runner.Isolation(p.Isolation) != runner.Landlock
	return reach, nil
}

// withFixedHosts adds those for which the agent's broker answers itself.
func (s *session) withFixedHosts(reach tunnel.Config) tunnel.Config {
	routes := route.Config{Providers: s.task.Providers, Tunnel: reach}
	if s.plan.Forge.HasToken() {
		routes.GitHub = &github.Config{APIURL: s.plan.Forge.Runner.APIURL}
	}
	reach.Allow = slices.Concat(route.FixedHosts(routes), reach.Allow)
	return reach
}

// A directServer serves a sandbox's endpoints with its broker.
type directServer func(*runner.Sandbox, *broker.Broker)

// reachDirectly has the sandbox of c reach the hosts without a proxy, if its tier can.
func (s *session) reachDirectly(c *runner.Config, reach tunnel.Config, source string) directServer {
	direct := tunnel.NewDirect(reach, runner.MaxEndpoints)
	if c.Isolation == runner.Landlock || len(direct.Endpoints()) == 0 {
		return func(*runner.Sandbox, *broker.Broker) {}
	}
	c.Network = runner.Network{Endpoints: direct.Endpoints(), NameServer: true}
	unknown := func(name string) {
		s.rec.Add(audit.Event{Kind: audit.Network, Alert: audit.DirectNetwork, Source: source, Subject: name, Reason: "a look-up of a name that is not allowed"})
	}
	return func(box *runner.Sandbox, b *broker.Broker) {
		direct.Serve(b, box.Sockets().Endpoints)
		go func() {
			if err := record.Try(func() error { direct.ServeNames(box.Sockets().NameServer, unknown); return nil }); err != nil {
				s.rec.Abort(fmt.Errorf("answering a look-up: %w", err))
			}
		}()
	}
}
