// Package signer says how a request gets its real credential. Each way has a
// package beneath this one.
package signer

import "net/http"

// A Signer gives a request its credential. It comes last: nothing changes the
// request or its body afterwards, so a signature may cover both.
type Signer interface {
	Sign(r *http.Request, body string) error
}

// A Source finds a credential in the supervisor's environment.
type Source interface {
	// Variables names where clients look for the credential, the usual place first.
	Variables() []string
	// Open returns the Signer, and which of the variables it stands for. It
	// passes each secret to learn before that is used, and contacts nobody.
	Open(getenv func(name string) string, learn func(name, secret string)) (s Signer, variable string, err error)
}
