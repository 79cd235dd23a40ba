package google

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/oidc"
	"github.com/fumehood/fumehood/internal/broker/signer/token"
)

const oauthURL = "https://oauth2.googleapis.com/token"

// assertion signs with a service account's own key.
func (f file) assertion(env signer.Environment) (token.Obtain[string], error) {
	private, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(f.PrivateKey))
	if err != nil || f.Email == "" {
		return nil, errors.New("the file needs a client_email, and a private_key that is an RSA key in PEM form")
	}
	address := cmp.Or(f.TokenURI, oauthURL)
	endpoint, err := token.NewEndpoint(env, "token_uri", address)
	return func(ctx context.Context) (string, time.Duration, error) {
		issued := time.Now().Add(-10 * time.Second) // our clock may be ahead
		claim := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{"iss": f.Email, "scope": scope, "aud": address, "iat": issued.Unix(), "exp": issued.Add(10 * time.Minute).Unix()})
		claim.Header["kid"] = f.PrivateKeyID
		signed, err := claim.SignedString(private)
		if err != nil {
			return "", 0, err
		}
		env.Learn(secretName, signed)
		return endpoint.Grant(ctx, url.Values{"grant_type": {token.JWTBearerGrant}, "assertion": {signed}})
	}, err
}

// refresh uses a person's login.
func (f file) refresh(env signer.Environment) (token.Obtain[string], error) {
	endpoint, err := token.NewEndpoint(env, "token_uri", cmp.Or(f.TokenURI, oauthURL))
	return func(ctx context.Context) (string, time.Duration, error) {
		return endpoint.Grant(ctx, url.Values{"grant_type": {"refresh_token"}, "client_id": {f.ClientID}, "client_secret": {f.ClientSecret}, "refresh_token": {f.RefreshToken}})
	}, err
}

// exchange trades an identity for a token, and that perhaps for a service account's.
func (f file) exchange(env signer.Environment, identity oidc.Identity) (token.Obtain[string], error) {
	sts, err := token.NewEndpoint(env, "token_url", cmp.Or(f.TokenURL, "https://sts.googleapis.com/v1/token"))
	federated := func(ctx context.Context) (string, time.Duration, error) {
		proof, err := identity(ctx)
		if err != nil {
			return "", 0, err
		}
		return sts.Grant(ctx, url.Values{
			"grant_type": {token.ExchangeGrant}, "audience": {f.Audience}, "scope": {scope}, "requested_token_type": {"urn:ietf:params:oauth:token-type:access_token"},
			"subject_token": {proof}, "subject_token_type": {cmp.Or(f.SubjectTokenType, token.JWTType)},
		})
	}
	if err != nil || f.ImpersonationURL == "" {
		return federated, err
	}
	iam, err := token.NewEndpoint(env, "service_account_impersonation_url", f.ImpersonationURL)
	return func(ctx context.Context) (string, time.Duration, error) {
		own, _, err := federated(ctx)
		if err != nil {
			return "", 0, err
		}
		env.Learn(secretName, own)
		reply, err := token.PostJSON(ctx, iam, http.Header{"Authorization": {"Bearer " + own}}, map[string][]string{"scope": {scope}})
		if err != nil {
			return "", 0, err
		}
		var granted struct {
			AccessToken string
			ExpireTime  time.Time
		}
		if json.Unmarshal(reply, &granted) != nil || granted.AccessToken == "" || !signer.FitsAHeader(granted.AccessToken) {
			return "", 0, errors.New("the reply holds no token of the service account")
		}
		return granted.AccessToken, time.Until(granted.ExpireTime), nil
	}, err
}
