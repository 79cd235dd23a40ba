package broker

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

	"golang.org/x/net/idna"
)

// Host is a name, a wildcard over a name's subdomains, or an address; with a port.
type Host struct {
	name     string // lower-case ASCII, or an address in its usual form
	wildcard bool
	port     uint16
}

// parseHost reads HOST[:PORT]. HOST may begin with "*.", and the port is 443
// unless named.
func parseHost(text string) (Host, error) {
	h, err := splitHost(strings.TrimSpace(text))
	if err != nil {
		if strings.ContainsAny(text, "/@") { // not quoted: a URL may hold a password
			return Host{}, errors.New("a host is written as HOST or HOST:PORT, without a scheme, user or path")
		}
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
	h := Host{port: uint16(number)}
	if addr, err := netip.ParseAddr(name); err == nil && addr.Zone() == "" {
		h.name = addr.Unmap().String()
		return h, nil
	}
	name, h.wildcard = strings.CutPrefix(strings.ToLower(strings.TrimSuffix(name, ".")), "*.")
	if h.name, err = idna.Punycode.ToASCII(name); err != nil || !isDomain(h.name) {
		return Host{}, errors.New("this is no host; write a name such as example.com, *.example.com or example.com:8443, or an address")
	}
	if h.wildcard && !strings.Contains(h.name, ".") {
		return Host{}, errors.New("a wildcard over a whole top-level domain would allow anyone's server")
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

// hostOf returns the one host that a URL names.
func hostOf(u *url.URL) (Host, error) {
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
	text := strings.TrimSuffix(h.hostPort(), ":443")
	if h.wildcard {
		return "*." + text
	}
	return text
}

func (h Host) hostPort() string { return net.JoinHostPort(h.name, strconv.Itoa(int(h.port))) }

func (h Host) address() (netip.Addr, bool) {
	addr, err := netip.ParseAddr(h.name)
	return addr, err == nil
}

// covers reports whether h allows all that other does. A wildcard covers
// subdomains at any depth, but not the domain itself.
func (h Host) covers(other Host) bool {
	return h == other || h.wildcard && h.port == other.port && strings.HasSuffix(other.name, "."+h.name)
}

// Hosts is an allow-list.
type Hosts []Host

// ParseHosts reads items of the form HOST[:PORT].
func ParseHosts(items ...string) (Hosts, error) {
	hosts := make(Hosts, len(items))
	for i, item := range items {
		var err error
		if hosts[i], err = parseHost(item); err != nil {
			return nil, err
		}
	}
	return hosts, nil
}

// covers reports whether any of the hosts covers other.
func (hs Hosts) covers(other Host) bool {
	return slices.ContainsFunc(hs, func(h Host) bool { return h.covers(other) })
}

// guard reports whether other belongs to one of the services hs: a name counts
// with its subdomains on every port, an address only with its own port.
func (hs Hosts) guard(other Host) bool {
	return slices.ContainsFunc(hs, func(h Host) bool {
		if _, ok := h.address(); ok || h.name == "localhost" {
			return h == other
		}
		return other.name == h.name || strings.HasSuffix(other.name, "."+h.name)
	})
}

// isPublic reports whether addr is an ordinary address on the internet.
func isPublic(addr netip.Addr) bool {
	if bytes := addr.As16(); netip.MustParsePrefix("64:ff9b::/96").Contains(addr) { // NAT64
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	if !addr.IsGlobalUnicast() || addr.IsPrivate() || addr.Is6() && !netip.MustParsePrefix("2000::/3").Contains(addr) {
		return false
	}
	return !slices.ContainsFunc([]string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"168.63.129.16/32",       // Azure's host agent, which GitHub's own runners can reach
		"2001::/32", "2002::/16", // Teredo and 6to4 wrap an IPv4 address
	}, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(addr) })
}
