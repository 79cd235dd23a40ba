package tunnel

import (
	"net"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/fumehood/fumehood/internal/hosts"
)

// maxUnknown bounds the names that are reported as not allowed.
const maxUnknown = 64

// ServeNames answers the sandbox's look-ups until conn is closed. It asks no
// other server, so a name carries nothing out. Those that are not allowed go to
// unknown, once each.
func (d *Direct) ServeNames(conn net.PacketConn, unknown func(name string)) {
	query, reported := make([]byte, 512), map[string]bool{}
	for {
		n, from, err := conn.ReadFrom(query)
		if err != nil {
			return
		}
		reply, refused := d.answer(query[:n])
		if refused != "" && !reported[refused] && len(reported) < maxUnknown {
			reported[refused] = true
			unknown(refused)
		}
		if reply != nil {
			_, _ = conn.WriteTo(reply, from) // the client asks again
		}
	}
}

// answer returns no reply to what is no query, and the name if it is not allowed.
func (d *Direct) answer(query []byte) (reply []byte, refused string) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil, ""
	}
	question, err := parser.Question()
	if err != nil {
		return nil, ""
	}
	m := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true, RCode: dnsmessage.RCodeNameError},
		Questions: []dnsmessage.Question{question},
	}
	asked := strings.TrimSuffix(question.Name.String(), ".")
	h, err := hosts.Parse(asked)
	switch covers := func(allowed hosts.Host) bool { return allowed.Covers(hosts.Host{Name: h.Name, Port: allowed.Port}) }; {
	case question.Type == dnsmessage.TypePTR: // servers ask who has connected
	case err != nil || !strings.EqualFold(h.Name, asked) || !slices.ContainsFunc(d.allowed, covers) && (!d.public || !h.MayBePublic()):
		refused = asked
	case question.Type != dnsmessage.TypeA:
		m.RCode = dnsmessage.RCodeSuccess
	default:
		m.RCode = dnsmessage.RCodeServerFailure
		if addr, ok := d.addressOf(h.Name); ok {
			m.RCode, m.Answers = dnsmessage.RCodeSuccess, []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 3600}, Body: &dnsmessage.AResource{A: addr.As4()},
			}}
		}
	}
	reply, _ = m.Pack() // nil for a name that cannot be written
	return reply, refused
}
