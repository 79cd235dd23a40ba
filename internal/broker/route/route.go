// Package route gives a broker its routes. Each has a package beneath this one.
package route

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route/github"
	"github.com/fumehood/fumehood/internal/broker/route/keyed"
	"github.com/fumehood/fumehood/internal/broker/route/model"
	"github.com/fumehood/fumehood/internal/broker/route/tunnel"
)

// Config says what a broker lets through.
type Config struct {
	// Getenv looks up keys, base URLs and the machine's proxy.
	Getenv func(name string) string
	// ReadFile reads a file of credentials, unless the pull request could have written it.
	ReadFile  func(path string) ([]byte, error)
	Providers []string
	// MayReach is asked about each gateway that a variable puts in a provider's place.
	MayReach func(*url.URL) error
	// OnShown, if set, gets each text that a model was shown, from several goroutines.
	OnShown func(text string)
	// OnAnswer, if set, gets after each inference call what is likely wrong with the account, or "".
	OnAnswer    func(trouble string)
	Credentials []keyed.Credential
	GitHub      *github.Config // nil when there is no repository to read
	Tunnel      tunnel.Config
}

// Open adds the routes to b. It resolves their keys, and contacts nobody.
func Open(b *broker.Broker, c Config) error {
	env := b.Environment(c.Getenv, c.ReadFile)
	upstreams, err := model.Open(b, c.Providers, model.Config{Environment: env, MayReach: c.MayReach, OnShown: c.OnShown, OnAnswer: c.OnAnswer})
	if err != nil {
		return err
	}
	providers, forge := append(model.Hosts(), upstreams...), github.Hosts()
	if c.GitHub != nil {
		apis, err := github.Open(b, *c.GitHub)
		if err != nil {
			return err
		}
		forge = append(forge, apis...)
	}
	if err := tunnel.Open(b, c.Tunnel, slices.Concat(providers, forge), c.Getenv); err != nil {
		return err
	}
	for _, credential := range c.Credentials { // last, since they take no other route's variable
		api, err := keyed.Open(b, credential, c.Getenv)
		if err != nil {
			return fmt.Errorf("credential %s: %w", credential.Name, err)
		}
		if host := api.Upstream.Host; forge.Includes(host) && !c.Tunnel.Unsafe.Covers(host) {
			return fmt.Errorf("credential %s would let the agent write to GitHub unchecked; use scope, or also name the host in unsafe-allow-host", credential.Name)
		}
		b.Add(api)
	}
	return b.StandFor(fixedAddresses(c))
}
