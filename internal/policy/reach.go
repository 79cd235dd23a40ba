package policy

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
)

// A ceiling's allow-host and read bound more than the settings of those names:
// they bound every way by which a sandbox gets to a host, or to a host's file.

// MayReach refuses an API's address that the ceiling's allow-host does not cover.
func (p *Policy) MayReach(address *url.URL) error {
	limit, ok := p.ceiling["allow-host"]
	if !ok {
		return nil
	}
	if _, err := within(coversHost)(limit.items, []string{hostPort(address)}, true); err != nil {
		return p.exceeds("allow-host", fmt.Errorf("the host %w", err))
	}
	return nil
}

func hostPort(address *url.URL) string {
	return net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[string]string{"http": "80"}[address.Scheme], "443"))
}

func (p *Policy) checkCredentials() error {
	if p.ceiling.has("credential") { // it names the addresses itself
		return nil
	}
	for _, c := range p.Credentials {
		address, _ := url.Parse(c.Value) // checked when it was assigned
		if err := p.MayReach(address); err != nil {
			return p.Blame("credential", err)
		}
	}
	return nil
}

// systemDirs are shown to every sandbox.
var systemDirs = []string{"/usr", "/bin", "/sbin", "/nix/store"}

// MayShow refuses a host path that the ceiling's read does not cover. The job's
// own workspace, or without a runner the current directory, needs no grant.
func (p *Policy) MayShow(path string) error {
	limit, ok := p.ceiling["read"]
	if !ok {
		return nil
	}
	isPath := Setting{Path: true}
	granted := slices.Concat(p.anchor(isPath, limit), p.anchor(isPath, p.ceiling["tools"]), systemDirs, []string{cmp.Or(os.Getenv("GITHUB_WORKSPACE"), ".")})
	if _, err := within(coversHostPath)(granted, []string{path}, true); err != nil {
		return p.exceeds("read", fmt.Errorf("showing %w", err))
	}
	return nil
}
