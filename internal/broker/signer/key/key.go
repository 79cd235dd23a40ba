// Package key signs a request by putting a key into one of its headers.
package key

import (
	"fmt"
	"net/http"
	"strings"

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

// Source takes the key from the first of its places that has one.
type Source []Place

// Variables lists the places' variables.
func (s Source) Variables() (names []string) {
	for _, place := range s {
		names = append(names, place.Variable)
	}
	return names
}

// Open finds the key.
func (s Source) Open(getenv func(string) string, learn func(name, secret string)) (signer.Signer, string, error) {
	i, key, err := Find(getenv, s.Variables()...)
	if err != nil {
		return nil, "", err
	}
	learn(s[i].Variable, key)
	return Header{s[i].Header, s[i].Scheme + key}, s[i].Variable, nil
}

// Find returns the first key among variables, with the index of its variable.
func Find(getenv func(string) string, variables ...string) (int, string, error) {
	for i, variable := range variables {
		key := strings.Trim(getenv(variable), " \t\r\n\ufeff")
		if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
			return 0, "", fmt.Errorf("%s holds a line break or another character that cannot be in a key; store it again", variable)
		}
		if key != "" {
			return i, key, nil
		}
	}
	return 0, "", fmt.Errorf("there is no key: set %s in Fumehood's environment (on a fork's pull_request event, GitHub leaves secrets empty)", strings.Join(variables, " or "))
}
