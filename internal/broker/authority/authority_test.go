package authority

import (
	"crypto/rand"
	"crypto/x509"
	"net"
	"strings"
	"testing"
)

func TestItVouchesForItsNamesAlone(t *testing.T) {
	a, err := New([]string{"api.example.com"})
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(a.PEM())
	for name, want := range map[string]bool{"api.example.com": true, "example.com": false, "notapi.example.com": false, "example.org": false, "192.0.2.1": false, "2001:db8::1": false} {
		// Signed with the authority's own key, as by someone who had stolen it.
		template := newTemplate("a server")
		if template.DNSNames = []string{name}; net.ParseIP(name) != nil {
			template.DNSNames, template.IPAddresses = nil, []net.IP{net.ParseIP(name)}
		}
		der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, a.key.Public(), a.key)
		if err != nil {
			t.Fatal(err)
		}
		leaf, _ := x509.ParseCertificate(der)
		if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name}); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
	if strings.Contains(string(a.PEM()), "PRIVATE") {
		t.Error("the key is given out")
	}
	if _, err := New(nil); err == nil {
		t.Error("an authority for every name was made")
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		if _, err := New([]string{"api.example.com"}); err != nil {
			b.Fatal(err)
		}
	}
}
