package policy

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/hosts"
)

// EveryPublicHost is the item of setup-host that opens them all.
const EveryPublicHost = "*"

// KnownCaches are the items of cache that are no paths.
var KnownCaches = []string{"go", "npm", "cargo", "maven"}

func setupHost(item string) (string, error) {
	if item == EveryPublicHost {
		return item, nil
	}
	_, err := hosts.ParseList(item)
	return item, err
}

// coversSetupHost lets * cover the names that it would reach, and no private address.
func coversSetupHost(granted, item string) bool {
	if granted != EveryPublicHost {
		return coversHost(granted, item)
	}
	host, err := hosts.Parse(item)
	return item == EveryPublicHost || err == nil && host.MayBePublic()
}

func cache(item string) (string, error) {
	if name := canonical(item); slices.Contains(KnownCaches, name) {
		return name, nil
	}
	if !filepath.IsAbs(item) && !strings.HasPrefix(item, "~/") {
		return "", fmt.Errorf("%.80q is neither %s nor a path that begins with / or ~/", item, strings.Join(KnownCaches, ", "))
	}
	return filepath.Clean(item), nil
}

// defaultToOverlay lets the agent build with what the set-up has installed,
// unless the workspace was chosen or the ceiling keeps it read-only.
func (p *Policy) defaultToOverlay() {
	limit, isLimited := p.ceiling["workspace"]
	if (p.Setup != "" || len(p.Keep) > 0) && !p.Asked("workspace") && (!isLimited || canonical(limit.items[0]) != WorkspaceReadOnly) {
		p.Workspace = WorkspaceOverlay
	}
}

func (p *Policy) checkSetup() error {
	for name, isSet := range map[string]bool{"setup-host": len(p.SetupHosts) > 0, "setup-credential": len(p.SetupCredentials) > 0} {
		if isSet && p.Setup == "" {
			return p.Blame(name, errors.New("this is for the set-up; set setup, or use allow-host or credential for the agent"))
		}
	}
	for name, isSet := range map[string]bool{"setup": p.Setup != "", "cache": len(p.Caches) > 0} {
		if isSet && p.Isolation == "landlock" {
			return p.Blame(name, errors.New("this needs an overlay, which the landlock tier does not have; use another isolation, or install beforehand and use include or read"))
		}
	}
	return p.checkSetupReach()
}

// checkSetupReach holds the set-up to the ceiling's allow-host, as far as the
// ceiling grants it nothing of its own.
func (p *Policy) checkSetupReach() error {
	name := "setup-host"
	if !p.ceiling.has(name) {
		name = "allow-host"
	}
	limit, isLimited := p.ceiling[name]
	if !isLimited {
		return nil
	}
	if _, err := within(coversSetupHost)(limit.items, p.SetupHosts, true); err != nil {
		return p.Blame("setup-host", p.exceeds(name, err))
	}
	for _, c := range p.SetupCredentials {
		address, _ := url.Parse(c.Value) // checked when it was assigned
		if _, err := within(coversSetupHost)(limit.items, []string{hostPort(address)}, true); err != nil && !p.ceiling.has("setup-credential") {
			return p.Blame("setup-credential", p.exceeds(name, fmt.Errorf("the host %w", err)))
		}
	}
	return nil
}
