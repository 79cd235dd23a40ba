package runner

import (
	"net"
	"net/netip"
)

// MaxEndpoints bounds [Network.Endpoints].
const MaxEndpoints = 64

// Network asks for sockets inside a sandbox, through which the caller can stand
// in for other hosts. The Landlock tier has no network of its own, and refuses.
type Network struct {
	// Endpoints are IPv4 addresses to listen at; 0.0.0.0 is all of loopback.
	Endpoints []netip.AddrPort
	// NameServer asks for the UDP socket at which programs look names up.
	NameServer bool
}

// Sockets are those that a [Network] asked for. They close with the sandbox.
type Sockets struct {
	Endpoints  []net.Listener
	NameServer net.PacketConn
}
