// Package token obtains short-lived credentials, and renews them in time.
package token

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/fumehood/fumehood/internal/broker/signer"
)

const (
	shortestUsual = 5 * time.Minute // the lifetime of a token that names none
	maxMargin     = 5 * time.Minute
	// pause keeps an agent's retries from becoming a flood at the token's issuer.
	pause = 5 * time.Second
)

// Obtain gets a new credential, and says how long it lasts.
type Obtain[T any] func(context.Context) (T, time.Duration, error)

// Renewed is a credential that is obtained again before it expires.
type Renewed[T any] struct {
	from   string
	obtain Obtain[T]

	turn            chan struct{} // a lock for which a request can stop waiting
	value           T
	err             error
	renewAt, expiry time.Time
}

// Renewing contacts nobody yet. Its errors say to check from.
func Renewing[T any](from string, obtain Obtain[T]) *Renewed[T] {
	return &Renewed[T]{from: from, obtain: obtain, turn: make(chan struct{}, 1)}
}

// Get returns a credential that is still good. If renewing fails, the old one
// serves until it expires.
func (r *Renewed[T]) Get(ctx context.Context) (none T, err error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
	if !time.Now().Before(r.renewAt) {
		r.renew(ctx)
	}
	if r.err != nil && !time.Now().Before(r.expiry) {
		return none, r.err
	}
	return r.value, nil
}

func (r *Renewed[T]) renew(ctx context.Context) {
	var asked time.Time
	var lifetime time.Duration
	value, err := backoff.Retry(ctx, func() (value T, err error) {
		asked = time.Now()
		if value, lifetime, err = r.obtain(ctx); err != nil && !errors.As(err, new(passing)) {
			err = backoff.Permanent(err)
		}
		return value, err
	}, backoff.WithMaxTries(3))
	if err != nil {
		r.err = fmt.Errorf("no short-lived token could be had: %w; check %s", err, r.from)
		if ctx.Err() == nil {
			r.renewAt = time.Now().Add(pause)
		}
		return
	}
	if lifetime <= 0 {
		lifetime = shortestUsual
	}
	r.value, r.err, r.expiry = value, nil, asked.Add(lifetime)
	r.renewAt = r.expiry.Add(-min(lifetime/4, maxMargin))
}

// Prepare obtains the first credential.
func (r *Renewed[T]) Prepare(ctx context.Context) error {
	_, err := r.Get(ctx)
	return err
}

// Bearer is the credential that sends each token as a bearer, once env knows it as name.
func Bearer(env signer.Environment, name, from string, obtain Obtain[string]) signer.Credential {
	tokens := Renewing(from, func(ctx context.Context) (string, time.Duration, error) {
		value, lifetime, err := obtain(ctx)
		env.Learn(name, value)
		return value, lifetime, err
	})
	return signer.Credential{Signer: bearer{tokens}, From: from, Prepare: tokens.Prepare}
}

type bearer struct{ tokens *Renewed[string] }

func (b bearer) Sign(r *http.Request, _ string) error {
	value, err := b.tokens.Get(r.Context())
	if err == nil {
		r.Header.Set("Authorization", "Bearer "+value)
	}
	return err
}
