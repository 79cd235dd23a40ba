package fakegithub

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// AppBot is the author of what the App's tokens write.
const AppBot = "reviewer[bot]"

// App is a GitHub App that is installed on the repository.
type App struct {
	ID, PrivateKey string
	// Lifetime is that of new tokens. Set it before the first request.
	Lifetime time.Duration

	s      *Server
	key    *rsa.PublicKey
	minted []Minted
}

// Minted is a token that the App asked for.
type Minted struct {
	Token       string
	Permissions Permissions
	Revoked     bool
}

// InstallApp installs an App with the given permissions.
func (s *Server) InstallApp(granted Permissions) *App {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		s.t.Fatal(err)
	}
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	a := &App{ID: "1234", PrivateKey: string(pem.EncodeToMemory(block)), Lifetime: time.Hour, s: s, key: &key.PublicKey}
	granted = maps.Clone(granted)
	granted["metadata"] = "read"

	a.route("GET "+repoPrefix+"/installation", func(c call) {
		reply(c.w, http.StatusOK, object{"id": 99, "app_slug": "reviewer", "permissions": granted})
	})
	a.route("POST /api/v3/app/installations/99/access_tokens", func(c call) { a.mint(c, granted) })
	s.route("DELETE /installation/token", "", func(c call) {
		token := tokenOf(c.r)
		delete(s.tokens, token)
		for i := range a.minted {
			a.minted[i].Revoked = a.minted[i].Revoked || a.minted[i].Token == token
		}
		c.w.WriteHeader(http.StatusNoContent)
	})
	return a
}

// Env returns the variables that give Fumehood the App.
func (a *App) Env() []string {
	return []string{"FUMEHOOD_APP_ID=" + a.ID, "FUMEHOOD_APP_PRIVATE_KEY=" + a.PrivateKey}
}

// Minted returns the App's tokens, oldest first.
func (a *App) Minted() []Minted {
	a.s.mu.Lock()
	defer a.s.mu.Unlock()
	return slices.Clone(a.minted)
}

// route serves the App itself, which shows a JWT of at most ten minutes.
func (a *App) route(pattern string, handler func(call)) {
	a.s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		a.s.mu.Lock()
		defer a.s.mu.Unlock()
		var claims jwt.RegisteredClaims
		_, err := jwt.ParseWithClaims(tokenOf(r), &claims, func(*jwt.Token) (any, error) { return a.key, nil },
			jwt.WithValidMethods([]string{"RS256"}), jwt.WithIssuer(a.ID), jwt.WithIssuedAt(), jwt.WithExpirationRequired())
		if err != nil || claims.IssuedAt == nil || time.Until(claims.ExpiresAt.Time) > 10*time.Minute {
			fail(w, http.StatusUnauthorized, "A JSON web token could not be decoded")
			return
		}
		handler(call{w: w, r: r})
	})
}

func (a *App) mint(c call, granted Permissions) {
	var in struct {
		Repositories []string
		Permissions  Permissions
	}
	if !c.decode(&in) {
		return
	}
	if len(in.Permissions) == 0 || !slices.Equal(in.Repositories, []string{Name}) {
		a.s.t.Errorf("a token was asked for with %+v, which on GitHub may grant all that the App has", in)
	}
	for name, level := range in.Permissions {
		if !(Identity{Permissions: granted}).can(name + ":" + level) {
			fail(c.w, http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
			return
		}
	}
	token := a.s.issueToken(Identity{AppBot, in.Permissions})
	a.minted = append(a.minted, Minted{Token: token, Permissions: in.Permissions})
	reply(c.w, http.StatusCreated, object{
		"token": token, "expires_at": time.Now().Add(a.Lifetime).UTC().Format(time.RFC3339), "permissions": in.Permissions,
		"repository_selection": "selected", "repositories": []object{a.s.repoJSON(Owner)},
	})
}
