package broker

import (
	"bytes"
	"io"
	"net"
	"net/http"
)

// AcceptTunnel answers CONNECT, and returns the client's stream.
func (x *Exchange) AcceptTunnel() (net.Conn, error) {
	conn, buffered, err := http.NewResponseController(x.W).Hijack()
	if err != nil {
		return nil, err
	}
	x.replying = true
	// Reading on through the server's buffer would cancel the request at EOF.
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // a fault shows at the first read
	return ReaderConn{conn, io.MultiReader(bytes.NewReader(early), conn)}, nil
}

// ServeInside answers a CONNECT to a host that the broker itself stands for: a
// fixed address, or its own from clients such as Node's that tunnel even plain
// HTTP. The requests inside are checked like any others.
func (x *Exchange) ServeInside() error {
	conn, err := x.AcceptTunnel()
	if err != nil {
		return err
	}
	if host, ok := x.broker.fixed.host(x.R); ok {
		conn = x.broker.fixed.secure(conn, host.Name)
	}
	l := &singleListener{conn: conn, addr: conn.LocalAddr()}
	_ = x.broker.server.Serve(l) // returns once it has taken the connection
	if l.conn != nil {
		conn.Close()
	}
	return nil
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

// ReaderConn is a connection whose input comes through a reader.
type ReaderConn struct {
	net.Conn
	In io.Reader
}

func (c ReaderConn) Read(p []byte) (int, error) { return c.In.Read(p) }
