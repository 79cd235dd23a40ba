package runner

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Sockets returns those that Config.Network asked for.
func (s *Sandbox) Sockets() Sockets { return s.sockets }

func (n Network) count() int {
	if n.NameServer {
		return len(n.Endpoints) + 1
	}
	return len(n.Endpoints)
}

func (n Network) plan(p *wire.Plan, tier backend.Traits) error {
	if n.count() > 0 && !tier.Mounts {
		return errors.New("endpoints and a name server need a network of the sandbox's own, which the landlock tier does not have")
	}
	if len(n.Endpoints) > MaxEndpoints {
		return fmt.Errorf("a sandbox can have %d endpoints at most", MaxEndpoints)
	}
	for _, at := range n.Endpoints {
		if !at.Addr().Is4() {
			return fmt.Errorf("the endpoint %s is no IPv4 address", at)
		}
		p.Endpoints = append(p.Endpoints, wire.Address{IP: at.Addr().As16(), Port: at.Port()})
	}
	p.NameServer = n.NameServer
	return nil
}

// serves reports whether the caller answers at the address, which is then no attempt to get out.
func (n Network) serves(address string) bool {
	at, _ := netip.ParseAddrPort(address)
	return n.NameServer && address == "127.0.0.1:53" || slices.Contains(n.Endpoints, at)
}

// adopt takes the sockets from the front of files, and returns the rest.
func (s *Sockets) adopt(n Network, files []*os.File) (rest []*os.File, err error) {
	for _, file := range files[:len(n.Endpoints)] {
		listener, err := net.FileListener(file)
		if err != nil {
			return nil, err
		}
		s.Endpoints = append(s.Endpoints, listener)
	}
	if n.NameServer {
		s.NameServer, err = net.FilePacketConn(files[len(n.Endpoints)])
	}
	return files[n.count():], err
}

func (s *Sockets) close() {
	for _, listener := range s.Endpoints {
		listener.Close()
	}
	if s.NameServer != nil {
		s.NameServer.Close()
	}
}
