package broker

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
)

func TestOnlyOneUserIsServed(t *testing.T) {
	for uid, want := range map[int]bool{os.Getuid(): true, os.Getuid() + 1: false} {
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.Listener = OnlyUser(server.Listener, uid)
		server.Start()
		resp, err := http.Get(server.URL)
		if err == nil {
			resp.Body.Close()
		}
		if server.Close(); (err == nil) != want {
			t.Errorf("a listener for uid %d, asked by uid %d: %v", uid, os.Getuid(), err)
		}
	}
}

func TestAClosedSocketIsNobodys(t *testing.T) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	client, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
	conn, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, _ = io.ReadAll(conn); peerUser(conn) != "" {
		t.Errorf("it passes for uid %s's", peerUser(conn))
	}
}
