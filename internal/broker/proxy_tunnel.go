package broker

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
)

// tunnel answers CONNECT.
func (p *proxy) tunnel(x *exchange) error {
	to, err := p.admit(x, &url.URL{Scheme: "https", Host: x.r.Host})
	if err != nil {
		return err
	}
	if err := x.decide(Allowed, to.reason()); err != nil {
		return err
	}
	server, err := p.connect(x.r.Context(), to)
	if err != nil {
		return err
	}
	defer server.Close()
	client, err := acceptTunnel(x.w)
	if err != nil {
		return err
	}
	x.replying = true
	closeBoth := func() { client.Close(); server.Close() }
	defer context.AfterFunc(x.r.Context(), closeBoth)()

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
func checkServerName(client net.Conn, host Host) (io.Reader, error) {
	in := bufio.NewReader(client)
	first, err := in.Peek(1)
	if err != nil {
		return strings.NewReader(""), nil // the client left without a word
	}
	// Any TLS record counts, and SSL 2's: a server may skip those before the hello.
	if looksLikeTLS := first[0] >= 20 && first[0] <= 24 || first[0] >= 0x80; !looksLikeTLS && host.port != 443 {
		return in, nil
	}
	var seen bytes.Buffer
	var hello *tls.ClientHelloInfo
	_ = tls.Server(muteConn{readerConn{client, io.TeeReader(in, &seen)}}, &tls.Config{
		GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
			hello = h
			return nil, errors.New("the hello is all we need")
		},
	}).Handshake()
	_, isAddress := host.address()
	switch {
	case hello == nil:
		return nil, refuse(http.StatusForbidden, "the tunnel to %s did not begin with a TLS hello", host).raising(RefusedHostAlert)
	case !strings.EqualFold(hello.ServerName, host.name) && (hello.ServerName != "" || !isAddress):
		return nil, refuse(http.StatusForbidden, "the tunnel is to %s, but TLS asks for %q", host, hello.ServerName).raising(RefusedHostAlert)
	}
	return io.MultiReader(&seen, in), nil
}

func acceptTunnel(w http.ResponseWriter) (net.Conn, error) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	// Reading on through the server's buffer would cancel the request at EOF.
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // a fault shows at the first read
	return readerConn{conn, io.MultiReader(bytes.NewReader(early), conn)}, nil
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

// serveTunnelToSelf serves the clients, such as Node's, that tunnel even plain
// HTTP. The requests inside are checked like any others.
func (b *Broker) serveTunnelToSelf(w http.ResponseWriter) {
	if conn, err := acceptTunnel(w); err == nil {
		l := &singleListener{conn: conn, addr: conn.LocalAddr()}
		_ = b.server.Serve(l) // returns once it has taken the connection
		if l.conn != nil {
			conn.Close()
		}
	}
}

type singleListener struct {
	conn net.Conn
	addr net.Addr
}

func (l *singleListener) Accept() (conn net.Conn, err error) {
	if conn, l.conn = l.conn, nil; conn == nil {
		return nil, net.ErrClosed
	}
	return conn, nil
}

func (l *singleListener) Close() error   { return nil }
func (l *singleListener) Addr() net.Addr { return l.addr }

// readerConn is a connection whose input comes through a reader.
type readerConn struct {
	net.Conn
	in io.Reader
}

func (c readerConn) Read(p []byte) (int, error) { return c.in.Read(p) }

// muteConn drops what is written to it.
type muteConn struct{ net.Conn }

func (muteConn) Write(p []byte) (int, error) { return len(p), nil }
