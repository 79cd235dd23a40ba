package tunnel

import (
	"fmt"
	"net/netip"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/fumehood/fumehood/internal/hosts"
)

func direct(t testing.TB, public bool, limit int, allowed ...string) *Direct {
	list, err := hosts.ParseList(allowed...)
	if err != nil {
		t.Fatal(err)
	}
	return NewDirect(Config{Allow: list, Public: public}, limit)
}

func query(name string, kind dnsmessage.Type) []byte {
	packed, _ := (&dnsmessage.Message{Questions: []dnsmessage.Question{{Name: dnsmessage.MustNewName(name + "."), Type: kind, Class: dnsmessage.ClassINET}}}).Pack()
	return packed
}

// lookUp returns the host that a connection to the name's address would mean, or why there is none.
func lookUp(t *testing.T, d *Direct, name string) string {
	reply, refused := d.answer(query(name, dnsmessage.TypeA))
	var m dnsmessage.Message
	if err := m.Unpack(reply); err != nil {
		t.Fatal(err)
	}
	if len(m.Answers) == 0 {
		return fmt.Sprint(m.RCode, " ", refused)
	}
	h, _ := d.hostAt(netip.AddrPortFrom(netip.AddrFrom4(m.Answers[0].Body.(*dnsmessage.AResource).A), 443))
	return h.String()
}

func TestOnlyAllowedNamesResolve(t *testing.T) {
	named, public := direct(t, false, 8, "one.example", "*.many.example"), direct(t, true, 8)
	for _, c := range []struct {
		d          *Direct
		name, want string
	}{
		{named, "ONE.example", "one.example"},
		{named, "a.b.many.example", "a.b.many.example"},
		{named, "many.example", "RCodeNameError many.example"},
		{named, "x.one.example", "RCodeNameError x.one.example"},
		{named, "*.a.many.example", "RCodeNameError *.a.many.example"},
		{named, "one.example:22", "RCodeNameError one.example:22"},
		{named, "a\r\nb.many.example", "RCodeNameError a\r\nb.many.example"},
		{public, "any.example", "any.example"},
		{public, "db.internal", "RCodeNameError db.internal"},
	} {
		if got := lookUp(t, c.d, c.name); got != c.want {
			t.Errorf("%q: got %q, want %q", c.name, got, c.want)
		}
	}
	for i := range maxNames {
		lookUp(t, public, fmt.Sprint("n", i, ".example"))
	}
	if got := lookUp(t, public, "more.example") + "," + lookUp(t, public, "any.example"); got != "RCodeServerFailure ,any.example" {
		t.Errorf("beyond the limit: got %q", got)
	}
}

func TestEndpoints(t *testing.T) {
	d := direct(t, false, 5, "a.example", "b.example", "db.example:5432", "*.c.example:8443", "localhost:4873", "[2001:db8::1]:80", "192.0.2.1:80", "late.example:9000")
	if got, want := fmt.Sprint(d.Endpoints()), "[0.0.0.0:443 127.77.0.3:5432 0.0.0.0:8443 127.0.0.1:4873 192.0.2.1:80]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for at, want := range map[string]string{"127.0.0.1:4873": "localhost:4873 true", "192.0.2.1:80": "192.0.2.1:80 true", "127.0.0.1:443": "localhost false", "127.0.0.9:443": "127.0.0.9 false"} {
		if got := fmt.Sprintln(d.hostAt(netip.MustParseAddrPort(at))); got != want+"\n" {
			t.Errorf("%s: got %s", at, got)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(query("a.many.example", dnsmessage.TypeA))
	f.Add(query("other.example", dnsmessage.TypeAAAA))
	f.Fuzz(func(t *testing.T, packet []byte) {
		d := direct(t, false, 8, "*.many.example")
		d.answer(packet)
		for name := range d.addresses {
			if h, err := hosts.Parse(name); err != nil || !d.allowed.Covers(h) {
				t.Errorf("%q got an address", name)
			}
		}
	})
}
