package tunnel

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/hosts"
)

// tunnel answers CONNECT.
func (p *proxy) tunnel(x *broker.Exchange) error {
	to, err := p.admit(x, &url.URL{Scheme: "https", Host: x.R.Host})
	if err != nil {
		return err
	}
	if err := x.Decide(broker.Allowed, to.reason()); err != nil {
		return err
	}
	server, err := p.connect(x, to)
	if err != nil {
		return err
	}
	defer server.Close()
	client, err := x.AcceptTunnel()
	if err != nil {
		return err
	}
	closeBoth := func() { client.Close(); server.Close() }
	defer context.AfterFunc(x.R.Context(), closeBoth)()

	// The server may speak first; only the client's side waits for the check.
	var down sync.WaitGroup
	down.Go(func() {
		defer closeBoth()
		_, _ = io.Copy(client, server) // either side may hang up
	})
	defer down.Wait()
	sent, err := checkServerName(client, to.host)
	if err != nil {
		closeBoth()
		return err
	}
	_, _ = io.Copy(server, sent)
	if half, ok := server.(interface{ CloseWrite() error }); !ok || half.CloseWrite() != nil {
		closeBoth()
	}
	return nil
}

// checkServerName holds a TLS handshake to the host that was asked for, since
// one address often serves many sites. It returns all that the client sends,
// what it has read included. Other protocols may use ports other than 443.
func checkServerName(client net.Conn, host hosts.Host) (io.Reader, error) {
	in := bufio.NewReader(client)
	first, err := in.Peek(1)
	if err != nil {
		return strings.NewReader(""), nil // the client left without a word
	}
	// Any TLS record counts, and SSL 2's: a server may skip those before the hello.
	if looksLikeTLS := first[0] >= 20 && first[0] <= 24 || first[0] >= 0x80; !looksLikeTLS && host.Port != 443 {
		return in, nil
	}
	var seen bytes.Buffer
	var hello *tls.ClientHelloInfo
	_ = tls.Server(muteConn{broker.ReaderConn{Conn: client, In: io.TeeReader(in, &seen)}}, &tls.Config{
		GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			hello = h
			return nil, errors.New("the hello is all we need")
		},
	}).Handshake()
	_, isAddress := host.Address()
	switch {
	case hello == nil:
		return nil, broker.Refuse(http.StatusForbidden, "the tunnel to %s did not begin with a TLS hello", host).Raising(broker.RefusedHostAlert)
	case !strings.EqualFold(hello.ServerName, host.Name) && (hello.ServerName != "" || !isAddress):
		return nil, broker.Refuse(http.StatusForbidden, "the tunnel is to %s, but TLS asks for %q", host, hello.ServerName).Raising(broker.RefusedHostAlert)
	}
	return io.MultiReader(&seen, in), nil
}

// tunnelError puts the reason in the status line too, because clients show
// no more than that of a failed CONNECT.
func tunnelError(w http.ResponseWriter, status int, message string) {
	header := w.Header()
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	header.Set("Connection", "close")
	header.Set("Content-Length", fmt.Sprint(len(message)+1))
	var reply bytes.Buffer
	fmt.Fprintf(&reply, "HTTP/1.1 %d %s\r\n", status, strings.Join(strings.Fields(message), " "))
	_ = header.Write(&reply) // to memory
	_, _ = io.WriteString(conn, reply.String()+"\r\n"+message+"\n")
}

// muteConn drops what is written to it.
type muteConn struct{ net.Conn }

func (muteConn) Write(p []byte) (int, error) { return len(p), nil }
