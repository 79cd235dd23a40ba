package route

import (
	"fmt"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/route/keyed"
	"github.com/fumehood/fumehood/internal/broker/route/tunnel"
)

// OpenForSetup adds a set-up's routes to b: its hosts, and registries that it may
// read. It has no model and no forge, so no tunnel can go around their rules.
func OpenForSetup(b *broker.Broker, hosts tunnel.Config, registries []keyed.Credential, getenv func(string) string) error {
	if err := tunnel.Open(b, hosts, nil, getenv); err != nil {
		return err
	}
	for _, credential := range registries {
		registry, err := keyed.OpenRegistry(b, credential, getenv)
		if err != nil {
			return fmt.Errorf("setup-credential %s: %w", credential.Name, err)
		}
		b.Add(registry)
	}
	return nil
}
