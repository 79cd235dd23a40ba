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
	Getenv    func(name string) string
	Providers []string
	// MayReach is asked about each gateway that a variable puts in a provider's place.
	MayReach func(*url.URL) error
	// OnShown, if set, gets each text that a model was shown, from several goroutines.
	OnShown     func(text string)
	Credentials []keyed.Credential
	GitHub      *github.Config // nil when there is no repository to read
	Tunnel      tunnel.Config
}

// Open adds the routes to b. It resolves their keys, and contacts nobody.
func Open(b *broker.Broker, c Config) error {
	providers, forge := model.Hosts(), github.Hosts()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(c.Providers))) {
		host, err := model.Open(b, name, c.Getenv, c.OnShown)
		if err != nil {
			return err
		}
		if !model.Hosts().Covers(host) {
			if err := c.MayReach(&url.URL{Host: host.HostPort()}); err != nil {
				return fmt.Errorf("the base URL of the provider %s: %w", name, err)
			}
		}
		providers = append(providers, host)
	}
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
