// Package signer says how a request gets its real credential. Each way has a
// package beneath this one.
package signer

import (
	"context"
	"net/http"
)

// A Signer gives a request its credential. It comes last: nothing changes the
// request or its body afterwards, so a signature may cover both.
type Signer interface {
	Sign(r *http.Request, body string) error
}

// Credential is a Signer as it was found in an [Environment]. Finding one
// contacts nobody.
type Credential struct {
	Signer // nil if there is none
	// From names the variables to check if it is refused.
	From string
	// Prepare, unless nil, obtains the first short-lived token.
	Prepare func(context.Context) error
}
