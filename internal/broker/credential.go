package broker

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Credential is the variable that holds a key, and the API that the key is for.
type Credential struct{ Name, URL string }

// keyedAPI forwards whatever lies beneath one URL, with the real key where the
// agent put the placeholder, provided that is an authentication header.
type keyedAPI struct {
	door                   *door
	budget                 *budget
	upstream               upstream
	name, key, placeholder string
}

func (b *Broker) openKeyedAPIs(config Config) error {
	for _, c := range config.Credentials {
		name := c.Name
		api := &keyedAPI{door: b.door, budget: b.budget, name: name, placeholder: newPlaceholder()}
		var err error
		if api.upstream, err = parseUpstream("the address in credential "+name, c.URL); err != nil {
			return err
		}
		if taken := b.variables(""); taken[name] != "" || taken[name+"_URL"] != "" {
			return fmt.Errorf("credential %s: the sandbox has a variable of this name already; give the key another", name)
		}
		if b.proxy.github.guard(api.upstream.host) && !config.UnsafeHosts.covers(api.upstream.host) {
			return fmt.Errorf("credential %s would let the agent write to GitHub unchecked; use scope, or also name the host in unsafe-allow-host", name)
		}
		if _, api.key, err = findKey(config.Getenv, name); err != nil {
			return fmt.Errorf("credential %s: %w", name, err)
		}
		b.door.learn(name, api.key)
		b.keyed = append(b.keyed, api)
	}
	return nil
}

func (api *keyedAPI) serve(w http.ResponseWriter, r *http.Request, path string) {
	x := api.door.begin(w, r, api.name, r.Method+" "+path, func(w http.ResponseWriter, status int, message string) {
		writeJSON(w, status, object{"error": object{"message": message}})
	})
	x.finish(api.forward(x, path))
}

func (api *keyedAPI) forward(x *exchange, path string) error {
	keyHeader, keyValue, err := api.authorization(x.r)
	if err != nil {
		return err
	}
	if !staysBeneath(path) || x.maskOutgoing(path) != path || x.r.Method == http.MethodTrace {
		return refuse(http.StatusForbidden, "only ordinary requests beneath $%s_URL are forwarded", api.name)
	}
	body, err := x.readBody(maxBody)
	if err != nil {
		return err
	}
	body = x.maskOutgoing(body)
	header := x.headers(func(name string) bool {
		// With ranges, a secret could be read in pieces too short to mask.
		return !isHopHeader(name) && !isKeyHeader(name) && !hasAnyPrefix(name, "Cookie", "Range", "Forwarded", "X-Forwarded-", "X-Original-", "X-Rewrite-")
	})
	address := api.upstream.url(path, x.query(func(name string) bool { return !isKeyParameter(name) }))
	if err := api.budget.admit(); err != nil {
		return err
	}
	if err := x.decide(Allowed, "beneath the credential's URL"); err != nil {
		return err
	}
	header.Set(keyHeader, keyValue)
	resp, err := x.sendWithKey(address, header, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return x.relay(resp, nil)
}

// authorization finds the placeholder, and returns that header with the key in its place.
func (api *keyedAPI) authorization(r *http.Request) (name, value string, err error) {
	if user, password, ok := r.BasicAuth(); ok && (equalSecret(user, api.placeholder) || equalSecret(password, api.placeholder)) {
		pair := strings.Replace(user+":"+password, api.placeholder, api.key, 1)
		return "Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)), nil
	}
	var presented []string
	for name, values := range r.Header {
		if isKeyHeader(name) {
			if authenticate(api.placeholder, api.name, values[0]) == nil && strings.Count(values[0], " ") < 2 {
				return name, strings.TrimSuffix(values[0], api.placeholder) + api.key, nil
			}
			presented = append(presented, "another")
		}
	}
	return "", "", authenticate(api.placeholder, api.name, presented...)
}

// isKeyHeader leaves out names such as Idempotency-Key, whose values an API stores.
func isKeyHeader(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(
		[]string{"authorization", "api-key", "apikey", "api-token", "auth-key", "auth-token", "access-token", "private-token", "subscription-key", "subscription-token"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) && !strings.HasPrefix(name, "proxy-") })
}

func isKeyParameter(name string) bool {
	return slices.Contains([]string{"apikey", "api-key", "accesstoken", "privatetoken", "clientsecret"}, fold(name))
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
