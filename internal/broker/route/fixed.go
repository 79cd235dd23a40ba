package route

import (
	"maps"
	"slices"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/hosts"
)

// ownHosts are where each provider's clients go unless told otherwise.
var ownHosts = map[string]string{"anthropic": "api.anthropic.com", "openai": "api.openai.com", "gemini": "generativelanguage.googleapis.com"}

// fixedAddresses returns the prefix of the route that stands for each host.
func fixedAddresses(c Config) map[hosts.Host]string {
	prefixes := map[hosts.Host]string{}
	for _, provider := range c.Providers {
		if name := ownHosts[provider]; name != "" {
			prefixes[hosts.Host{Name: name, Port: 443}] = "/" + provider
		}
	}
	if c.GitHub != nil {
		if c.GitHub.Judge == nil {
			prefixes[hosts.Host{Name: "api.github.com", Port: 443}] = "/github"
		}
		// An Enterprise Server's replies lead clients to its own name.
		own, err := broker.ParseUpstream("", c.GitHub.APIURL)
		if _, isAddress := own.Host.Address(); err == nil && !isAddress && own.Host.Port == 443 {
			prefixes[own.Host] = "/github"
		}
	}
	// Whoever opens a tunnel to one of them means the real host.
	maps.DeleteFunc(prefixes, func(host hosts.Host, _ string) bool { return c.Tunnel.Unsafe.Covers(host) })
	return prefixes
}

// FixedHosts returns the hosts for which a broker with these routes answers itself.
func FixedHosts(c Config) hosts.List { return slices.Collect(maps.Keys(fixedAddresses(c))) }
