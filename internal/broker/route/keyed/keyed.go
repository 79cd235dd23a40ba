// Package keyed is the route to any API that takes a key in a header.
package keyed

import (
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/signer/key"
)

// Credential is the variable that holds a key, and the API that the key is for.
type Credential struct{ Name, URL string }

// API forwards whatever lies beneath one URL, with the real key where the
// agent put the placeholder, provided that is an authentication header.
type API struct {
	Upstream               broker.Upstream
	name, key, placeholder string
}

// Open finds the credential's key.
func Open(b *broker.Broker, c Credential, getenv func(string) string) (api *API, err error) {
	api = &API{name: c.Name, placeholder: b.NewPlaceholder(c.Name)}
	if api.Upstream, err = broker.ParseUpstream("its address", c.URL); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(b.Env(""), func(v string) bool { return broker.HasAnyPrefix(v, c.Name+"=", c.Name+"_URL=") }) {
		return nil, errors.New("the sandbox has a variable of this name already; give the key another")
	}
	api.key, err = key.Find(b.Environment(getenv, nil), c.Name)
	return api, err
}

// Needs gives the placeholder and the address.
func (api *API) Needs(address string) (env, home map[string]string) {
	return map[string]string{api.name: api.placeholder, api.name + "_URL": "http://" + address + "/api/" + api.name}, nil
}

// Claim takes what lies beneath the address.
func (api *API) Claim(x *broker.Exchange) bool {
	if !x.CutPrefix("/api/" + api.name) {
		return false
	}
	x.Service, x.Shape = api.name, func(w http.ResponseWriter, status int, message string) {
		broker.WriteJSON(w, status, broker.Object{"error": broker.Object{"message": message}})
	}
	return true
}

// Answer forwards the request.
func (api *API) Answer(x *broker.Exchange) error {
	path := x.Path
	keyHeader, keyValue, err := api.authorization(x.R)
	if err != nil {
		return err
	}
	if !staysBeneath(path) || x.MaskOutgoing(path) != path || x.R.Method == http.MethodTrace {
		return broker.Refuse(http.StatusForbidden, "only ordinary requests beneath $%s_URL are forwarded", api.name)
	}
	body, err := x.ReadBody(broker.MaxBody)
	if err != nil {
		return err
	}
	body = x.MaskOutgoing(body)
	header := x.Headers(func(name string) bool {
		// With ranges, a secret could be read in pieces too short to mask.
		return !broker.IsHopHeader(name) && !isKeyHeader(name) && !broker.HasAnyPrefix(name, "Cookie", "Range", "Forwarded", "X-Forwarded-", "X-Original-", "X-Rewrite-")
	})
	address := api.Upstream.URL(path, x.Query(func(name string) bool { return !broker.IsKeyParameter(name) }))
	if err := x.CountRequest(); err != nil {
		return err
	}
	if err := x.Decide(broker.Allowed, "beneath the credential's URL"); err != nil {
		return err
	}
	resp, err := x.Send(x.R.Method, address, header, body, key.Header{Name: keyHeader, Value: keyValue})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if err := broker.WithoutSession(resp); err != nil {
		return err
	}
	return x.Relay(resp, nil)
}

// authorization finds the placeholder, and returns that header with the key in its place.
func (api *API) authorization(r *http.Request) (name, value string, err error) {
	if user, password, ok := r.BasicAuth(); ok && (broker.SameSecret(user, api.placeholder) || broker.SameSecret(password, api.placeholder)) {
		pair := strings.Replace(user+":"+password, api.placeholder, api.key, 1)
		return "Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)), nil
	}
	var presented []string
	for name, values := range r.Header {
		if isKeyHeader(name) {
			if broker.Authenticate(api.placeholder, api.name, values[0]) == nil && strings.Count(values[0], " ") < 2 {
				return name, strings.TrimSuffix(values[0], api.placeholder) + api.key, nil
			}
			presented = append(presented, "another")
		}
	}
	return "", "", broker.Authenticate(api.placeholder, api.name, presented...)
}

// isKeyHeader leaves out names such as Idempotency-Key, whose values an API stores.
func isKeyHeader(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(
		[]string{"authorization", "api-key", "apikey", "api-token", "auth-key", "auth-token", "access-token", "private-token", "subscription-key", "subscription-token"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) && !strings.HasPrefix(name, "proxy-") })
}

// staysBeneath reports whether no server could read path as climbing.
func staysBeneath(path string) bool {
	decoded, err := url.PathUnescape(path)
	if err != nil || strings.ContainsAny(decoded, "\\\x00") || strings.Contains(strings.ToLower(decoded), "%2") {
		return false
	}
	return !slices.ContainsFunc(strings.Split(decoded, "/"), func(segment string) bool {
		segment, _, _ = strings.Cut(segment, ";")
		return segment == ".."
	})
}
