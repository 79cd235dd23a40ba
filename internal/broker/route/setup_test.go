package route

import (
	"fmt"
	"net"
	"net/http/httptest"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/redact"
)

func setupRig(t *testing.T, n *network, public bool, names ...string) *rig {
	reach := n.config(t, names...).Tunnel
	reach.Public, reach.Setting = public, "setup-host"
	r := &rig{t: t, Broker: broker.New(broker.Config{Redactor: redact.New(), OnEvent: func(broker.Event) error { return nil }, Stop: func(err error) { t.Error(err) }})}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		err = OpenForSetup(r.Broker, reach, nil, getenv())
	}
	if err != nil {
		t.Fatal(err)
	}
	r.Serve(listener)
	t.Cleanup(func() { r.Close() })
	r.env = getenv(r.Env(listener.Addr().String())...)
	return r
}

func TestASetupMayReachEveryPublicHostAndNoOther(t *testing.T) {
	n := newNetwork(t, httptest.NewTLSServer)
	r := setupRig(t, n, true, "10.9.9.9")
	for _, host := range []string{"registry.example.org", "a.example.com:8443", "github.com", publicAddress, "10.9.9.9"} {
		testkit.Contains(t, r.get("https://"+host+"/", ""), "reached")
	}
	n.dialed = nil
	for _, host := range []string{"loop.example.com", "lan.example.com", "mapped.example.com", "six.example.com", "10.1.2.3", "[fd00::1]", "intranet", "wiki.internal", "app.localhost"} {
		testkit.Lacks(t, r.get("https://"+host+"/", ""), "reached")
	}
	if len(n.dialed) > 0 {
		t.Errorf("dialled %v", n.dialed)
	}
}

func TestASetupIsToldWhichSettingOpensAHost(t *testing.T) {
	r := setupRig(t, newNetwork(t, httptest.NewTLSServer), false, "github.com")
	testkit.Contains(t, r.get("https://github.com/", ""), "reached")
	testkit.Contains(t, r.get("https://registry.example.org/", ""), "setup-host: registry.example.org")
	r.Close()
	testkit.Contains(t, fmt.Sprint(r.RefusedHosts()), "setup-host: registry.example.org")
}
