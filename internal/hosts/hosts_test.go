package hosts

import (
	"net/netip"
	"testing"
)

func TestCovers(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"Example.COM.", "example.com:443"}: true, {"*.example.com", "a.b.example.com"}: true, {"*.example.com", "*.a.example.com"}: true,
		{"bücher.example", "xn--bcher-kva.example"}: true, {"[::ffff:10.0.0.1]", "10.0.0.1"}: true,
		{"*.example.com", "example.com"}: false, {"*.example.com", "notexample.com"}: false, {"example.com", "*.example.com"}: false, {"example.com", "example.com:80"}: false,
	} {
		if list, err := ParseList(pair[:]...); err != nil || list[0].Covers(list[1]) != want {
			t.Errorf("%q: want %v; %v", pair, want, err)
		}
	}
}

func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool][]string{
		true:  {"93.184.215.14", "2606:2800::1", "64:ff9b::5db8:d70e"},
		false: {"0.0.0.0", "127.0.0.1", "10.0.0.1", "100.64.0.1", "169.254.1.1", "168.63.129.16", "224.0.0.1", "::1", "fd00::1", "fe80::1", "64:ff9b::a00:1", "2002:a00:1::", "2001::1"},
	} {
		for _, address := range addresses {
			if IsPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("%s: want %v", address, want)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"*.Example.com:8443", "[::1]:80", "127.1", "bücher.example.", "https://u:p@a/b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if h, err := Parse(text); err == nil {
			if printed, err := Parse(h.String()); printed != h {
				t.Fatalf("%q is printed as %q, which reads as %q, %v", text, h, printed, err)
			}
		}
	})
}
