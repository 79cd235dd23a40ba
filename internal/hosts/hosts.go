// Package hosts reads the hosts that settings name, and says which cover which.
package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"code.dny.dev/ssrf"
	"golang.org/x/net/idna"
)

// Host is a name, a wildcard over a name's subdomains, or an address; with a port.
type Host struct {
	Name     string // lower-case ASCII, or an address in its usual form
	wildcard bool
	Port     uint16
}

// Parse reads HOST[:PORT]. HOST may begin with "*.", and the port is 443 unless named.
func Parse(text string) (Host, error) {
	h, err := splitHost(strings.TrimSpace(text))
	if err != nil && strings.ContainsAny(text, "/@") { // not quoted: a URL may hold a password
		return Host{}, errors.New("a host is written as HOST or HOST:PORT, without a scheme, user or path")
	} else if err != nil {
		return Host{}, fmt.Errorf("%.80q: %w", text, err)
	}
	return h, nil
}

func splitHost(text string) (Host, error) {
	name, port, err := net.SplitHostPort(text)
	if err != nil {
		name, port = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]"), "443"
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return Host{}, errors.New("the port must be a number from 1 to 65535")
	}
	h := Host{Port: uint16(number)}
	if addr, err := netip.ParseAddr(name); err == nil && addr.Zone() == "" {
		h.Name = addr.Unmap().String()
		return h, nil
	}
	name, h.wildcard = strings.CutPrefix(strings.ToLower(strings.TrimSuffix(name, ".")), "*.")
	if h.Name, err = idna.Punycode.ToASCII(name); err != nil || !isDomain(h.Name) {
		return Host{}, errors.New("this is no host; write a name such as example.com, *.example.com or example.com:8443, or an address")
	}
	return h, nil
}

func isDomain(name string) bool {
	labels := strings.Split(name, ".")
	for _, label := range labels {
		if label == "" || len(label) > 63 || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
	}
	// Some resolvers take 127.1 or 0x7f000001 for an address.
	last := labels[len(labels)-1]
	return len(name) <= 253 && strings.Trim(last, "0123456789") != "" && !strings.HasPrefix(last, "0x")
}

// Of returns the one host that a URL names.
func Of(u *url.URL) (Host, error) {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	h, err := splitHost(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)))
	if err == nil && h.wildcard {
		err = errors.New("a wildcard is no host")
	}
	return h, err
}

// String returns the host in the form HOST[:PORT].
func (h Host) String() string {
	text := strings.TrimSuffix(h.HostPort(), ":443")
	if h.wildcard {
		return "*." + text
	}
	return text
}

// HostPort returns the address to dial.
func (h Host) HostPort() string { return net.JoinHostPort(h.Name, strconv.Itoa(int(h.Port))) }

// Address returns the host's address, unless it has a name.
func (h Host) Address() (netip.Addr, bool) {
	addr, err := netip.ParseAddr(h.Name)
	return addr, err == nil
}

// Covers reports whether h allows all that other does. A wildcard covers
// subdomains at any depth, but not the domain itself.
func (h Host) Covers(other Host) bool {
	return h == other || h.wildcard && h.Port == other.Port && strings.HasSuffix(other.Name, "."+h.Name)
}

// Covers reports whether pattern, as a setting spells it, covers h. One that
// is malformed covers nothing.
func Covers(pattern string, h Host) bool {
	granted, err := Parse(pattern)
	return err == nil && granted.Covers(h)
}

// List is an allow-list.
type List []Host

// ParseList reads items of the form HOST[:PORT].
func ParseList(items ...string) (List, error) {
	hosts := make(List, len(items))
	for i, item := range items {
		var err error
		if hosts[i], err = Parse(item); err != nil {
			return nil, err
		} else if hosts[i].wildcard && !strings.Contains(hosts[i].Name, ".") {
			return nil, fmt.Errorf("%.80q: a wildcard over a whole top-level domain would allow anyone's server", item)
		}
	}
	return hosts, nil
}

// Covers reports whether any of the hosts covers other.
func (hs List) Covers(other Host) bool {
	return slices.ContainsFunc(hs, func(h Host) bool { return h.Covers(other) })
}

// Includes reports whether other belongs to one of the services hs: a name counts
// with its subdomains on every port, an address only with its own port.
func (hs List) Includes(other Host) bool {
	return slices.ContainsFunc(hs, func(h Host) bool {
		if _, ok := h.Address(); ok || h.Name == "localhost" {
			return h == other
		}
		return other.Name == h.Name || strings.HasSuffix(other.Name, "."+h.Name)
	})
}

// MayBePublic is false of a private address, and of a name that only a private
// network can have. Any other name is judged by the addresses that it has.
func (h Host) MayBePublic() bool {
	if addr, ok := h.Address(); ok {
		return IsPublic(addr)
	}
	private := []string{".localhost", ".local", ".internal", ".localdomain", ".lan", ".corp", ".home", ".arpa", ".svc"}
	return strings.Contains(h.Name, ".") && !slices.ContainsFunc(private, func(suffix string) bool { return strings.HasSuffix(h.Name, suffix) })
}

// IsPublic reports whether addr is an ordinary address on the internet.
func IsPublic(addr netip.Addr) bool {
	if bytes := addr.As16(); ssrf.IPv6NAT64Prefix.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	azureHostAgent := netip.MustParsePrefix("168.63.129.16/32") // GitHub's own runners can reach it
	return ssrf.New(ssrf.WithDeniedV4Prefixes(azureHostAgent)).SafeAddr(addr) == nil
}
