package scopes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// GitHub's tokens last an hour. Counting on our own clock from the request
	// keeps renewal right even if that clock is off.
	renewAfter = 50 * time.Minute
	// The Actions runner gives a cancelled step 7.5 s before its next signal.
	revokeWithin = 4 * time.Second
)

var errRevoked = errors.New("the GitHub App's tokens have been revoked")

// TokenSource hands out tokens for one repository and one set of permissions.
// It is safe for concurrent use.
type TokenSource struct {
	app        *App
	repository string
	set        Set
	revoked    atomic.Bool

	turn    chan struct{} // a lock that can be awaited with a context; guards the rest
	current string
	renewAt time.Time
	minted  []string // not yet revoked
}

// TokenSource returns a source of tokens for the repository "owner/name" that
// carry exactly set. Nothing is minted before the first call of Token.
//
// GitHub takes a request without permissions for a request for all of them, so
// metadata:read, which every token has anyway, is always named.
func (a *App) TokenSource(repository string, set Set) (*TokenSource, error) {
	if !validRepository(repository) {
		return nil, fmt.Errorf("%q is not a repository of the form owner/name", repository)
	}
	s := &TokenSource{app: a, repository: repository, set: Set{Metadata: Read}, turn: make(chan struct{}, 1)}
	for p, level := range set {
		if level > None {
			s.set[p] = level
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.revoked {
		return nil, errRevoked
	}
	a.sources = append(a.sources, s)
	return s, nil
}

// Token returns a token with some minutes left, and mints one if need be.
func (s *TokenSource) Token(ctx context.Context) (string, error) {
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	// Minting outlives a caller that gives up: GitHub may have made the token
	// already, and only its reply lets us revoke it.
	var token string
	done := make(chan error, 1)
	go func() {
		defer func() { <-s.turn }()
		err := s.refresh(ctx)
		token = s.current
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("minting a token for %s: %w", s.repository, err)
		}
		return token, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (s *TokenSource) refresh(ctx context.Context) error {
	if s.revoked.Load() {
		return errRevoked
	}
	asked := s.app.now()
	if asked.Before(s.renewAt) {
		return nil
	}
	granted, err := s.mint(ctx)
	if err != nil {
		return explain(err, s.set)
	}
	if granted.Token == "" {
		return errors.New("GitHub's reply holds no token")
	}
	s.app.config.OnSecret(granted.Token)
	s.minted = append(s.minted, granted.Token)
	if err := granted.check(s.repository, s.set); err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeWithin)
		defer cancel()
		if s.app.revoke(ctx, granted.Token) == nil {
			s.minted = s.minted[:len(s.minted)-1]
		}
		return err
	}
	s.current, s.renewAt = granted.Token, asked.Add(renewAfter)
	if life := granted.ExpiresAt.Sub(asked); life > 0 && life < renewAfter {
		s.renewAt = asked.Add(life / 2)
	}
	return nil
}

func (s *TokenSource) mint(ctx context.Context) (granted grant, err error) {
	assertion, err := s.app.assertion()
	if err != nil {
		return granted, err
	}
	var installation struct{ ID int64 }
	if err := s.app.call(ctx, assertion, http.MethodGet, "/repos/"+s.repository+"/installation", nil, &installation); err != nil {
		return granted, err
	}
	_, name, _ := strings.Cut(s.repository, "/")
	request := struct {
		Repositories []string              `json:"repositories"`
		Permissions  map[Permission]string `json:"permissions"`
	}{[]string{name}, map[Permission]string{}}
	for p, level := range s.set {
		request.Permissions[p] = level.String()
	}
	body, err := json.Marshal(request)
	if err != nil {
		return granted, err
	}
	path := fmt.Sprintf("/app/installations/%d/access_tokens", installation.ID)
	err = s.app.call(context.WithoutCancel(ctx), assertion, http.MethodPost, path, body, &granted)
	return granted, err
}

func explain(err error, set Set) error {
	switch statusOf(err) {
	case http.StatusUnauthorized:
		return fmt.Errorf("%w; check the App's id, its private key and this machine's clock", err)
	case http.StatusNotFound:
		return fmt.Errorf("%w; install the App on this repository", err)
	case http.StatusUnprocessableEntity:
		return fmt.Errorf("%w; the App's installation needs %s on this repository", err, set)
	}
	return err
}

// grant is GitHub's reply to a request for a token.
type grant struct {
	Token        string
	ExpiresAt    time.Time `json:"expires_at"`
	Permissions  map[Permission]string
	Repositories []struct {
		FullName string `json:"full_name"`
	}
}

// check accepts only a grant that states just what was asked for.
func (g grant) check(repository string, asked Set) error {
	if len(g.Repositories) != 1 || !equalASCII(g.Repositories[0].FullName, repository) {
		return errors.New("GitHub did not limit the token to this repository, so it was not used")
	}
	for p, level := range g.Permissions {
		if asked[p] == None || level != asked[p].String() {
			return fmt.Errorf("GitHub granted %s:%s where %s was asked for, so the token was not used", p, level, asked)
		}
	}
	for p, level := range asked {
		if g.Permissions[p] == "" && (p != Metadata || len(g.Permissions) == 0) {
			return fmt.Errorf("GitHub did not grant %s:%s; give the App's installation that permission", p, level)
		}
	}
	return nil
}

func (s *TokenSource) revoke(ctx context.Context) error {
	s.revoked.Store(true)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), revokeWithin)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return errors.New("revoking tokens: GitHub has not answered the request for one; they expire within the hour")
	}
	left := make(chan string, len(s.minted))
	err := concurrently(s.minted, func(token string) error {
		err := s.app.revoke(ctx, token)
		if err != nil {
			left <- token
		}
		return err
	})
	close(left)
	s.minted = nil
	for token := range left {
		s.minted = append(s.minted, token)
	}
	return err
}

func (a *App) revoke(ctx context.Context, token string) error {
	err := a.call(ctx, token, http.MethodDelete, "/installation/token", nil, nil)
	if err == nil || statusOf(err) == http.StatusUnauthorized { // expired already
		return nil
	}
	return fmt.Errorf("revoking a token, which expires within the hour: %w", err)
}
