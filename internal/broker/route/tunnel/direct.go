package tunnel

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/hosts"
)

// Direct serves the programs that know nothing of proxies, such as Java and
// Node's fetch. An allowed name resolves to an address of the sandbox's own, and
// a connection there reaches the broker as a CONNECT to that name. So Direct
// decides nothing: it passes what the proxy would, and is recorded likewise.
type Direct struct {
	allowed   hosts.List
	public    bool
	endpoints []netip.AddrPort

	mu        sync.Mutex
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
	next      netip.Addr
}

// maxNames bounds the names that wildcards can make a Direct remember.
const maxNames = 4096

// NewDirect gives addresses to the hosts of c. Those that would need more than
// limit endpoints are left to the proxy, as are IPv6 addresses, and of every
// public host the ports that are not the web's.
func NewDirect(c Config, limit int) *Direct {
	d := &Direct{public: c.Public, addresses: map[string]netip.Addr{}, names: map[netip.Addr]string{}, next: netip.AddrFrom4([4]byte{127, 77, 0, 1})}
	everywhere := func(port uint16) netip.AddrPort { return netip.AddrPortFrom(netip.IPv4Unspecified(), port) }
	if c.Public {
		d.endpoints = []netip.AddrPort{everywhere(80), everywhere(443)}
	}
	for _, h := range slices.Concat(c.Allow, c.Unsafe) {
		at := everywhere(h.Port)
		switch addr, isAddress := h.Address(); {
		case isAddress && (!addr.Is4() || !addr.IsLoopback() && !addr.IsGlobalUnicast()):
			continue
		case isAddress:
			at = netip.AddrPortFrom(addr, h.Port)
		case h.Name == "localhost":
			at = netip.AddrPortFrom(loopback(), h.Port)
		case !strings.HasPrefix(h.String(), "*"):
			addr, _ = d.addressOf(h.Name)
			at = netip.AddrPortFrom(addr, h.Port)
		}
		// One listener serves all names on a port that no command may bind. On
		// others, a narrow one leaves 127.0.0.1 to the command's own servers.
		if h.Port < 1024 && d.names[at.Addr()] != "" {
			at = everywhere(h.Port)
		}
		if known := slices.Contains(d.endpoints, at); known || len(d.endpoints) < limit {
			if d.allowed = append(d.allowed, h); !known {
				d.endpoints = append(d.endpoints, at)
			}
		}
	}
	return d
}

func loopback() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// Endpoints returns where the sandbox is to have listeners.
func (d *Direct) Endpoints() []netip.AddrPort { return d.endpoints }

// addressOf is false once there are too many names.
func (d *Direct) addressOf(name string) (netip.Addr, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if _, known := d.addresses[name]; !known && len(d.addresses) < maxNames {
		d.addresses[name], d.names[d.next], d.next = d.next, name, d.next.Next()
	}
	addr, ok := d.addresses[name]
	return addr, ok
}

// hostAt returns the host that a connection to the address means.
func (d *Direct) hostAt(at netip.AddrPort) (hosts.Host, bool) {
	d.mu.Lock()
	name, named := d.names[at.Addr()]
	d.mu.Unlock()
	if named {
		return hosts.Host{Name: name, Port: at.Port()}, true
	}
	h := hosts.Host{Name: at.Addr().String(), Port: at.Port()}
	if local := (hosts.Host{Name: "localhost", Port: h.Port}); at.Addr() == loopback() && !slices.Contains(d.allowed, h) {
		h = local
	}
	return h, slices.Contains(d.allowed, h)
}

// Serve hands the connections to b, until that or the listeners are closed.
func (d *Direct) Serve(b *broker.Broker, listeners []net.Listener) {
	// As one listener, they share the broker's bound on connections.
	all := &merged{conns: make(chan net.Conn), closed: make(chan struct{})}
	password := base64.StdEncoding.EncodeToString([]byte("fumehood:" + b.Password()))
	for _, l := range listeners {
		go func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				at, _ := netip.ParseAddrPort(conn.LocalAddr().String())
				if h, ok := d.hostAt(at); !ok {
					conn.Close()
				} else {
					request := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\nProxy-Authorization: Basic %s\r\n\r\n", h.HostPort(), password)
					all.offer(&unasked{Conn: broker.ReaderConn{Conn: conn, In: io.MultiReader(strings.NewReader(request), conn)}})
				}
			}
		}()
	}
	b.Serve(all)
}

// unasked is a connection whose client did not ask for a tunnel, and so must not
// see the proxy's answer. After a refusal it is closed.
type unasked struct {
	net.Conn
	answered bool
}

// LocalAddr hides the endpoint, which the broker would take for its own address.
func (c *unasked) LocalAddr() net.Addr { return &net.TCPAddr{} }

func (c *unasked) Write(p []byte) (int, error) {
	if c.answered {
		return c.Conn.Write(p)
	}
	if c.answered = true; !bytes.HasPrefix(p, []byte("HTTP/1.1 200 ")) {
		c.Close()
	}
	return len(p), nil
}

type merged struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (m *merged) offer(conn net.Conn) {
	select {
	case m.conns <- conn:
	case <-m.closed:
		conn.Close()
	}
}

func (m *merged) Accept() (net.Conn, error) {
	select {
	case conn := <-m.conns:
		return conn, nil
	case <-m.closed:
		return nil, net.ErrClosed
	}
}

func (m *merged) Close() error {
	m.once.Do(func() { close(m.closed) })
	return nil
}

func (m *merged) Addr() net.Addr { return &net.TCPAddr{} }
