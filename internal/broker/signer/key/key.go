// Package key signs a request by putting a key into one of its headers.
package key

import (
	"net/http"

	"github.com/fumehood/fumehood/internal/broker/signer"
)

// Header is the Signer that sets one header.
type Header struct{ Name, Value string }

// Sign sets the header.
func (h Header) Sign(r *http.Request, _ string) error {
	r.Header.Set(h.Name, h.Value)
	return nil
}

// Place is a variable that may hold a key, and how a key from there is sent.
type Place struct{ Variable, Header, Scheme string }

// Bearer is the place of a key that is sent as a bearer token.
func Bearer(variable string) Place { return Place{variable, "Authorization", "Bearer "} }

// Open takes the key from the first of the places that has one. If none has, it
// returns no Signer.
func Open(env signer.Environment, places ...Place) (signer.Credential, error) {
	for _, place := range places {
		if key, err := env.Secret(place.Variable); err != nil {
			return signer.Credential{}, err
		} else if key.IsSet() {
			return signer.Credential{Signer: Header{place.Header, place.Scheme + key.Value}, From: key.Name}, nil
		}
	}
	return signer.Credential{}, nil
}

// Find returns the key in a variable, which must have one.
func Find(env signer.Environment, variable string) (string, error) {
	key, err := env.Secret(variable)
	if err == nil && !key.IsSet() {
		err = signer.NoCredential(variable)
	}
	return key.Value, err
}
