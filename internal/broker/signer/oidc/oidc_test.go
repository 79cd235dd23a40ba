package oidc

import (
	"testing"

	"github.com/fumehood/fumehood/internal/broker/signer"
)

// A token is a known secret before anyone gets it.
func FuzzExtract(f *testing.F) {
	f.Add(`{"value":"a.b.c"}`, "value")
	f.Add(`{"value":["a"]}`, "value")
	f.Add(`{"value":"a`, "value")
	f.Add(" a.b.c\r\n", "")
	f.Fuzz(func(t *testing.T, text, field string) {
		var learned string
		value, err := extract(signer.Environment{Learn: func(_, secret string) { learned = secret }}, "it", []byte(text), field)
		if value != learned || (err == nil) != (value != "") || err != nil && err.Error() != "it holds no token" {
			t.Errorf("got %q, learned %q: %v", value, learned, err)
		}
	})
}
