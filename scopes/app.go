package scopes

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/golang-jwt/jwt/v5"
)

// AppConfig describes a GitHub App.
type AppConfig struct {
	// ID is the App's id or client id.
	ID string
	// PrivateKey is the App's PEM file. Its line breaks may be written as \n,
	// and the whole may be in base64, as secret stores often demand.
	PrivateKey []byte
	// APIURL defaults to https://api.github.com.
	APIURL string
	// Transport defaults to [http.DefaultTransport].
	Transport http.RoundTripper
	// OnSecret, if set, receives every token and signed assertion before its
	// first use, so that the caller can mask it. It may be called concurrently.
	OnSecret func(secret string)
}

// App mints installation tokens and remembers them until they are revoked.
// It is safe for concurrent use.
type App struct {
	config AppConfig
	key    *rsa.PrivateKey
	client *http.Client
	now    func() time.Time

	mu      sync.Mutex
	sources []*TokenSource
	revoked bool
}

// NewApp checks the configuration. It does not contact GitHub.
func NewApp(config AppConfig) (*App, error) {
	if config.ID = strings.TrimSpace(config.ID); config.ID == "" {
		return nil, errors.New("the GitHub App's id is missing")
	}
	key, err := parseKey(config.PrivateKey)
	if err != nil {
		return nil, err
	}
	config.APIURL = strings.TrimRight(cmp.Or(config.APIURL, "https://api.github.com"), "/")
	config.PrivateKey = nil
	if config.OnSecret == nil {
		config.OnSecret = func(string) {}
	}
	client := &http.Client{Transport: config.Transport, CheckRedirect: sameOriginOnly}
	return &App{config: config, key: key, client: client, now: time.Now}, nil
}

func sameOriginOnly(next *http.Request, via []*http.Request) error {
	first := via[0]
	if len(via) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

func parseKey(text []byte) (*rsa.PrivateKey, error) {
	pem := strings.NewReplacer(`\n`, "\n", `\r`, "", "\ufeff", "").Replace(string(text))
	if decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(pem), "")); err == nil {
		pem = string(decoded)
	}
	// Rebuild the armour, since pasting indents lines or joins them.
	if parts := strings.Split(pem, "-----"); len(parts) == 5 {
		pem = fmt.Sprintf("-----%s-----\n%s\n-----%s-----\n", parts[1], strings.Join(strings.Fields(parts[2]), "\n"), parts[3])
	}
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(pem))
	if err != nil {
		return nil, errors.New("the GitHub App's private key is not an RSA key in PEM form; pass the whole content of the .pem file that GitHub generated")
	}
	return key, nil
}

// Revoke revokes every token that was minted, and lets no more be. It is meant
// for the way out, so it goes on if ctx is cancelled, and gives up after four
// seconds. A second call tries again those that failed.
func (a *App) Revoke(ctx context.Context) error {
	a.mu.Lock()
	a.revoked = true
	sources := a.sources
	a.mu.Unlock()
	return concurrently(sources, func(s *TokenSource) error { return s.revoke(ctx) })
}

func concurrently[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { errs[i] = do(item) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

// assertion signs the JWT by which the App identifies itself. Its times leave
// a minute's room on both sides for a clock that is off.
func (a *App) assertion() (string, error) {
	now := a.now()
	signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.RegisteredClaims{
		Issuer:    a.config.ID,
		IssuedAt:  jwt.NewNumericDate(now.Add(-time.Minute)),
		ExpiresAt: jwt.NewNumericDate(now.Add(9 * time.Minute)),
	}).SignedString(a.key)
	if err != nil {
		return "", fmt.Errorf("signing with the GitHub App's private key: %w", err)
	}
	a.config.OnSecret(signed)
	return signed, nil
}

// statusError is an answer of GitHub's other than success.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("GitHub answered %d %.200s", e.status, e.message))
}

func statusOf(err error) int {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.status
	}
	return 0
}

// call makes one API call, and tries it again after a passing fault.
func (a *App) call(ctx context.Context, bearer, method, path string, body []byte, reply any) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := a.callOnce(ctx, bearer, method, path, body, reply)
		// A POST whose reply was lost may have minted a token that we never saw.
		if status := statusOf(err); status < 500 && (status != 0 || method == http.MethodPost) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxTries(3), backoff.WithMaxElapsedTime(2*replyTimeout))
	return err
}

// replyTimeout is above the ten seconds after which GitHub itself ends a request.
const replyTimeout = 15 * time.Second

func (a *App) callOnce(ctx context.Context, bearer, method, path string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, a.config.APIURL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+bearer)
	req.Header.Set("Accept", "application/vnd.github+json")
	req.Header.Set("Content-Type", "application/json")
	resp, err := a.client.Do(req)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("GitHub did not answer in time: %w", err)
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(resp.Body, 1<<20))
	if resp.StatusCode >= 300 {
		var failure struct{ Message string }
		_ = decoder.Decode(&failure) // the status alone will do
		return &statusError{resp.StatusCode, strings.ReplaceAll(failure.Message, bearer, "[token]")}
	}
	if reply != nil && decoder.Decode(reply) != nil {
		return errors.New("GitHub's reply is not the JSON expected")
	}
	return nil
}
