package fakecloud

import (
	"net/http"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
)

const (
	googleOAuthURL = "https://oauth2.googleapis.com/token"
	googleScope    = "https://www.googleapis.com/auth/cloud-platform"
)

func (c *Cloud) googleExchange(x exchange) error {
	if err := c.trade(x, "/v1/token", asForm, "https://iam.googleapis.com/"+pool, map[string]string{
		"grant_type": exchangeGrant, "audience": "//iam.googleapis.com/" + pool, "scope": googleScope,
		"requested_token_type": "urn:ietf:params:oauth:token-type:access_token", "subject_token": "*", "subject_token_type": jwtType,
	}); err != nil {
		return err
	}
	if c.login == "vertex/oidc" { // there the pool has no role of its own
		return c.grantAccess(x, "impersonation")
	}
	return c.grantAccess(x, "vertex")
}

func (c *Cloud) impersonate(x exchange) error {
	if err := c.authenticate(x, "impersonation"); err != nil {
		return err
	}
	if x.URL.Path != "/v1/projects/-/serviceAccounts/"+serviceAccount+":generateAccessToken" || string(x.body) != `{"scope":["`+googleScope+`"]}` {
		return refuse(http.StatusForbidden, "Permission 'iam.serviceAccounts.getAccessToken' denied on resource (or it may not exist).")
	}
	token, g := c.issue("vertex")
	writeJSON(x.w, http.StatusOK, object{"accessToken": token, "expireTime": g.expiry.UTC().Format(time.RFC3339Nano)})
	return nil
}

func (c *Cloud) googleOAuth(x exchange) error {
	if c.login == "vertex/user" {
		if _, err := x.expect("/token", asForm, map[string]string{"grant_type": "refresh_token", "client_id": client, "client_secret": "public", "refresh_token": c.otherSecret}); err != nil {
			return err
		}
		return c.grantAccess(x, "vertex")
	}
	assertion, err := x.expect("/token", asForm, map[string]string{"grant_type": jwtBearerGrant, "assertion": "*"})
	if err != nil {
		return err
	}
	var claims struct {
		jwt.RegisteredClaims
		Scope string
	}
	_, err = jwt.ParseWithClaims(assertion, &claims, func(*jwt.Token) (any, error) { return serviceAccountKey().Public(), nil },
		jwt.WithAudience(googleOAuthURL), jwt.WithIssuer(serviceAccount), jwt.WithExpirationRequired(), jwt.WithIssuedAt(), jwt.WithValidMethods([]string{"RS256"}))
	if err != nil || claims.Scope != googleScope || claims.IssuedAt == nil || claims.ExpiresAt.Sub(claims.IssuedAt.Time) > time.Hour {
		return refuse(http.StatusBadRequest, "invalid_grant: %v", err)
	}
	return c.grantAccess(x, "vertex")
}

func (c *Cloud) vertex(x exchange) error {
	if err := c.authenticate(x, "vertex", credential{"X-Goog-Api-Key", "", []Login{"vertex/key"}}, bearerOf("vertex/token")); err != nil {
		return err
	}
	if c.login == "vertex/user" && x.Header.Get("X-Goog-User-Project") != Project {
		return refuse(http.StatusForbidden, "a user's credentials need a quota project")
	}
	site := "/projects/" + Project + "/locations/global"
	if c.login == "vertex/key" {
		site = ""
	} else if location, regional := strings.CutSuffix(x.Host, "-aiplatform.googleapis.com"); regional {
		site = strings.TrimSuffix(site, "global") + location
	}
	for _, version := range []string{"/v1", "/v1beta1"} {
		if call, ok := strings.CutPrefix(x.URL.RequestURI(), version+site+"/publishers/google/models/"); ok {
			return c.forward(x, fakemodel.Gemini, "/v1beta/models/"+call)
		}
	}
	call, ok := strings.CutPrefix(x.URL.Path, "/v1"+site+"/publishers/anthropic/models/")
	model, action, _ := strings.Cut(call, ":")
	switch {
	case !ok || site == "" || action != "rawPredict" && action != "streamRawPredict":
		return refuse(http.StatusNotFound, "no such endpoint in this project and location")
	case model == "count-tokens":
		return c.forward(x, fakemodel.Anthropic, "/v1/messages/count_tokens")
	}
	x, err := c.asMessages(x, "vertex-2023-10-16", model, false, "model")
	if err != nil {
		return err
	}
	return c.forward(x, fakemodel.Anthropic, "/v1/messages")
}
