// Package oidc gets the token by which a CI job proves who it is.
package oidc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/token"
)

// secretName is what the redactor calls these tokens.
const secretName = "oidc-token"

// An Identity returns a token, which is a known secret by then. Call it for
// each exchange: some services accept a token only once.
type Identity func(context.Context) (string, error)

// Find returns the identity in the file that a variable names, as Kubernetes
// provides one, or else the job's own.
func Find(env signer.Environment, fileVariable, audience string) (Identity, error) {
	if file := env.First(fileVariable); file.IsSet() {
		return InFile(env, file.Name, file.Value, "")
	}
	return OfJob(env, audience)
}

// OfJob asks the runner for tokens that name audience.
func OfJob(env signer.Environment, audience string) (Identity, error) {
	address := env.First("ACTIONS_ID_TOKEN_REQUEST_URL")
	bearer, err := env.Secret("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
	if err != nil {
		return nil, err
	}
	if !address.IsSet() || !bearer.IsSet() {
		return nil, errors.New("the job has no OIDC token to trade, as ACTIONS_ID_TOKEN_REQUEST_URL or ACTIONS_ID_TOKEN_REQUEST_TOKEN is not set; " +
			"give it the permission id-token: write (which a fork's pull_request event never gets)")
	}
	endpoint, err := token.NewEndpoint(env, address.Name, address.Value)
	return AtURL(env, endpoint, http.Header{"Authorization": {"Bearer " + bearer.Value}}, url.Values{"audience": {audience}}, "value"), err
}

// AtURL takes tokens from a field of an endpoint's replies, or with no field
// from their whole text.
func AtURL(env signer.Environment, endpoint token.Endpoint, header http.Header, parameters url.Values, field string) Identity {
	return func(ctx context.Context) (string, error) {
		reply, err := endpoint.Get(ctx, header, parameters)
		if err != nil {
			return "", fmt.Errorf("getting the job's OIDC token: %w", err)
		}
		return extract(env, "the reply with the job's OIDC token", reply, field)
	}
}

// InFile reads a file anew for each token, since its owner replaces it in time.
// The path came from what.
func InFile(env signer.Environment, what, path, field string) (Identity, error) {
	read := func() (string, error) {
		text, err := env.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("%s: %w", what, err)
		}
		return extract(env, "the file that "+what+" names", text, field)
	}
	_, err := read()
	return func(context.Context) (string, error) { return read() }, err
}

func extract(env signer.Environment, where string, text []byte, field string) (string, error) {
	value := strings.TrimSpace(string(text))
	if field != "" {
		root, _ := jsontree.Parse(value) // without a root there is no token
		value = root.Get(field).Str()
	}
	if value == "" {
		return "", fmt.Errorf("%s holds no token", where)
	}
	env.Learn(secretName, value)
	return value, nil
}
