package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/textfile"
)

const (
	maxAttempts   = 5
	maxRedirects  = 5
	maxReplyBytes = 64 << 20
	maxSilences   = 2                // requests in a row without an answer, after which none is made for a minute
	replyTimeout  = 15 * time.Second // GitHub itself ends a request after ten
	maxWait       = 5 * time.Minute  // for all of one request's rate limits
)

func (s *Server) silent() error {
	return fmt.Errorf("%s did not answer within %s; check its status, GITHUB_API_URL and any proxy", s.name, replyTimeout)
}

// uncertain is the failure of a request that the forge may have carried out.
type uncertain struct{ error }

func (uncertain) Is(target error) bool { return target == forge.ErrUncertain }

// limited is a rate limit's answer; the request was not carried out.
type limited struct {
	server string
	wait   time.Duration
}

func (l limited) Error() string {
	return fmt.Sprintf("%s's rate limit is used up; try again in %s", l.server, l.wait.Round(time.Second))
}

func (l limited) Unwrap() error { return &backoff.RetryAfterError{Duration: l.wait} }

// authorized returns only whole, successful replies. It waits out rate limits
// and repeats what is safe to repeat. A creation that may have happened fails
// as uncertain, so that the caller can look before it tries again.
type authorized struct {
	*Server
	token forge.TokenSource
}

func (t authorized) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close() // each attempt reads GetBody
	}
	token, err := t.token(req.Context())
	if err != nil {
		return nil, err
	}
	// A later check run or status of the same name only replaces the earlier.
	creates := req.Method == http.MethodPost && !strings.HasSuffix(req.URL.Path, "/graphql") && !strings.HasSuffix(req.URL.Path, "/check-runs") &&
		!strings.HasSuffix(path.Dir(req.URL.Path), "/statuses")
	bounds := []backoff.RetryOption{backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(maxWait)}
	if t.answered && t.RestartTime > 0 {
		bounds = []backoff.RetryOption{backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime(t.RestartTime)}
	}
	return backoff.Retry(req.Context(), func() (*http.Response, error) {
		resp, err := t.attempt(req, token)
		if errors.As(err, &limited{}) || errors.Is(err, forge.ErrUncertain) && !creates {
			return nil, err
		}
		return resp, backoff.Permanent(err)
	}, bounds...)
}

// attempt sends req once. It follows redirects itself, since net/http would
// turn a redirected POST into a GET.
func (s *Server) attempt(req *http.Request, token string) (*http.Response, error) {
	if s.misdirected != nil {
		return nil, s.misdirected
	} else if s.silences >= maxSilences && time.Since(s.lastSilence) < time.Minute {
		return nil, s.silent()
	}
	ctx, cancel := context.WithTimeout(req.Context(), replyTimeout)
	defer cancel()
	hop := req.Clone(ctx)
	if token != "" {
		hop.Header.Set("Authorization", "Bearer "+token)
	}
	for range maxRedirects {
		resp, body, err := s.exchange(hop)
		if err != nil && ctx.Err() != nil && req.Context().Err() == nil {
			s.silences, s.lastSilence = s.silences+1, time.Now()
			return nil, uncertain{s.silent()}
		} else if err != nil {
			return nil, uncertain{fmt.Errorf("%w; check that %s is up, and GITHUB_API_URL and any proxy", err, s.name)}
		}
		s.silences = 0
		target, err := resp.Location()
		if err != nil || resp.StatusCode/100 != 3 {
			return s.judge(req, resp, body)
		}
		if target.Scheme != req.URL.Scheme || target.Host != req.URL.Host {
			s.misdirected = fmt.Errorf("%s redirected to another host, which does not get the token; check GITHUB_API_URL", s.name)
			return nil, s.misdirected
		}
		hop = hop.Clone(ctx)
		hop.URL = target
	}
	return nil, fmt.Errorf("%s redirected too often", s.name)
}

func (s *Server) exchange(req *http.Request) (resp *http.Response, body []byte, err error) {
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	if resp, err = s.next.RoundTrip(req); err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	body, err = textfile.ReadAll(resp.Body, maxReplyBytes)
	return resp, body, err
}

func (s *Server) judge(req *http.Request, resp *http.Response, body []byte) (*http.Response, error) {
	if resp.StatusCode/100 == 2 {
		sound := resp.StatusCode == http.StatusNoContent || json.Valid(body)
		if strings.HasSuffix(req.Header.Get("Accept"), "diff") {
			sound = len(body) == 0 || bytes.HasPrefix(body, []byte("diff --git "))
		}
		if !sound {
			return nil, uncertain{fmt.Errorf("the reply is not one of %s's; check GITHUB_API_URL and any proxy", s.name)}
		}
		s.answered = true
		resp.Header.Del("X-RateLimit-Reset") // or go-github would refuse the next request instead of letting us wait
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	}
	refused := &Refusal{Status: resp.StatusCode, Message: messageIn(body), server: s.name}
	if wait, ok := rateLimit(resp, refused.Message); ok {
		return nil, limited{s.name, wait}
	}
	if resp.StatusCode >= http.StatusInternalServerError {
		return nil, uncertain{refused}
	}
	return nil, refused
}

// messageIn returns the explanation in an error's body. It is left out rather
// than cut if it is long, since half a secret would pass the redactor.
func messageIn(body []byte) string {
	var reply struct {
		Message string
		Errors  []json.RawMessage
	}
	_ = json.Unmarshal(body, &reply) // a proxy's page explains nothing
	for _, raw := range reply.Errors {
		var detail struct{ Message string }
		if json.Unmarshal(raw, &detail.Message) == nil || json.Unmarshal(raw, &detail) == nil && detail.Message != "" {
			reply.Message += ": " + detail.Message
		}
	}
	if len(reply.Message) > 2000 {
		return ""
	}
	return reply.Message
}

// rateLimit returns how long the forge asks us to wait, if resp is a rate limit's.
func rateLimit(resp *http.Response, message string) (time.Duration, bool) {
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return 0, false
	}
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if reset, err := strconv.ParseInt(resp.Header.Get("X-RateLimit-Reset"), 10, 64); err == nil && resp.Header.Get("X-RateLimit-Remaining") == "0" {
		now, err := http.ParseTime(resp.Header.Get("Date")) // the runner's clock may be off
		if err != nil {
			now = time.Now()
		}
		return min(max(time.Unix(reset, 0).Sub(now), 0), 24*time.Hour) + time.Second, true
	}
	return time.Minute, resp.StatusCode == http.StatusTooManyRequests || strings.Contains(message, "rate limit")
}
