package fakecloud

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const (
	jwtType        = "urn:ietf:params:oauth:token-type:jwt"
	jwtBearerGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"
	exchangeGrant  = "urn:ietf:params:oauth:grant-type:token-exchange"
	// slack lets a token of a second's life be used on a loaded machine.
	slack = 20 * time.Second
)

// grant is what a token was issued for.
type grant struct {
	use    string // the provider that it opens, or a step on the way
	expiry time.Time
	// At AWS, a session token goes with these.
	keyID, secretKey string
}

func (c *Cloud) issue(use string) (string, grant) {
	c.mu.Lock()
	defer c.mu.Unlock()
	token := testkit.Secret()
	if _, issued := c.tokens[c.key]; !issued && use == c.login.Provider() {
		token = c.key
	}
	g := grant{use, time.Now().Add(c.Lifetime), "ASIA" + strings.ToUpper(testkit.Secret()[4:20]), testkit.Secret()}
	c.tokens[token], c.secrets = g, append(c.secrets, token, g.secretKey)
	return token, g
}

func (c *Cloud) grantAccess(x exchange, use string) error {
	token, _ := c.issue(use)
	writeJSON(x.w, http.StatusOK, object{"access_token": token, "token_type": "Bearer", "expires_in": int(c.Lifetime.Seconds())})
	return nil
}

// Expire ends the life of every token that has been issued.
func (c *Cloud) Expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for token, g := range c.tokens {
		g.expiry = time.Time{}
		c.tokens[token] = g
	}
}

func (c *Cloud) lookUp(token, use string) (grant, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	g := c.tokens[token]
	return g, g.use == use && time.Now().Before(g.expiry.Add(slack))
}

// credential is where a stored key is expected.
type credential struct {
	header, scheme string
	logins         []Login
}

func bearerOf(logins ...Login) credential { return credential{"Authorization", "Bearer ", logins} }

// authenticate accepts the login's stored key where it belongs, or else a token
// that was issued for use. It takes that header out of the request.
func (c *Cloud) authenticate(x exchange, use string, stored ...credential) error {
	for _, s := range stored {
		if slices.Contains(s.logins, c.login) && x.Header.Get(s.header) == s.scheme+c.key {
			x.Header.Del(s.header)
			return nil
		}
	}
	token, isBearer := strings.CutPrefix(x.Header.Get("Authorization"), "Bearer ")
	if _, ok := c.lookUp(token, use); !isBearer || !ok {
		return refuse(http.StatusUnauthorized, "the credential is not valid, or has expired")
	}
	x.Header.Del("Authorization")
	return nil
}

func (c *Cloud) issueIdentity(x exchange) error {
	query := x.URL.Query()
	if x.Method != http.MethodGet || x.Header.Get("Authorization") != "Bearer "+c.requestToken || query.Get("api-version") != "2.0" {
		return refuse(http.StatusUnauthorized, "not the job's request")
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.RegisteredClaims{
		ID: testkit.Secret(), Audience: []string{cmp.Or(query.Get("audience"), "the repository's owner")}, ExpiresAt: jwt.NewNumericDate(time.Now().Add(5 * time.Minute)),
	}).SignedString(c.signingKey)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.secrets = append(c.secrets, token)
	writeJSON(x.w, http.StatusOK, object{"value": token})
	return err
}

// verifyIdentity accepts each token once, as the strictest of the services does.
func (c *Cloud) verifyIdentity(token, audience string) error {
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return c.signingKey, nil },
		jwt.WithAudience(audience), jwt.WithExpirationRequired(), jwt.WithValidMethods([]string{"HS256"}))
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || c.spent[claims.ID] {
		return refuse(http.StatusUnauthorized, "the token %s was used before, or: %v", token, err)
	}
	c.spent[claims.ID] = true
	return nil
}

const (
	asForm = "application/x-www-form-urlencoded"
	asJSON = "application/json"
)

// expect checks a POST to path that has exactly the wanted fields, and returns
// the value of the one that is wanted as "*".
func (x exchange) expect(path, mediaType string, want map[string]string) (wildcard string, err error) {
	if x.Method != http.MethodPost || x.URL.Path != path || x.Header.Get("Content-Type") != mediaType {
		return "", refuse(http.StatusBadRequest, "expected %s at %s", mediaType, path)
	}
	got := map[string]string{}
	if mediaType == asJSON {
		err = json.Unmarshal(x.body, &got)
	} else {
		var form url.Values
		form, err = url.ParseQuery(string(x.body))
		for name := range form {
			got[name] = form.Get(name)
		}
	}
	if err != nil || len(got) != len(want) {
		return "", refuse(http.StatusBadRequest, "expected %d fields", len(want))
	}
	for name, value := range want {
		if value == "*" {
			wildcard = got[name]
		} else if got[name] != value {
			return "", refuse(http.StatusBadRequest, "%s is not known", name)
		}
	}
	return wildcard, nil
}

// trade checks an exchange whose "*" is an OIDC token for audience.
func (c *Cloud) trade(x exchange, path, mediaType, audience string, want map[string]string) error {
	token, err := x.expect(path, mediaType, want)
	if err != nil {
		return err
	}
	return c.verifyIdentity(token, audience)
}
