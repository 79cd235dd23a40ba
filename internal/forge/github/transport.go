package github

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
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

var errSilent = fmt.Errorf("GitHub did not answer within %s; check its status, GITHUB_API_URL and any proxy", replyTimeout)

// uncertain is the failure of a request that GitHub may have carried out.
type uncertain struct{ error }

func (uncertain) Is(target error) bool { return target == forge.ErrUncertain }

// limited is a rate limit's answer; the request was not carried out.
type limited struct{ wait time.Duration }

func (l limited) Error() string {
	return fmt.Sprintf("GitHub's rate limit is used up; try again in %s", l.wait.Round(time.Second))
}

func (l limited) Unwrap() error { return &backoff.RetryAfterError{Duration: l.wait} }

// transport is the way to GitHub that all tokens share, one request at a time.
type transport struct {
	next        http.RoundTripper
	silences    int // in a row
	lastSilence time.Time
	misdirected error // once set, ends every request
}

// authorized returns only whole, successful replies. It waits out rate limits
// and repeats what is safe to repeat. A creation that may have happened fails
// as uncertain, so that the caller can look before it tries again.
type authorized struct {
	*transport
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
	// A later check run of the same name only replaces the earlier.
	creates := req.Method == http.MethodPost && !strings.HasSuffix(req.URL.Path, "/graphql") && !strings.HasSuffix(req.URL.Path, "/check-runs")
	return backoff.Retry(req.Context(), func() (*http.Response, error) {
		resp, err := t.attempt(req, token)
		if errors.As(err, &limited{}) || errors.Is(err, forge.ErrUncertain) && !creates {
			return nil, err
		}
		return resp, backoff.Permanent(err)
	}, backoff.WithMaxTries(maxAttempts), backoff.WithMaxElapsedTime(maxWait))
}

// attempt sends req once. It follows redirects itself, since net/http would
// turn a redirected POST into a GET.
func (t *transport) attempt(req *http.Request, token string) (*http.Response, error) {
	if t.misdirected != nil {
		return nil, t.misdirected
	} else if t.silences >= maxSilences && time.Since(t.lastSilence) < time.Minute {
		return nil, errSilent
	}
	ctx, cancel := context.WithTimeout(req.Context(), replyTimeout)
	defer cancel()
	hop := req.Clone(ctx)
	if token != "" {
		hop.Header.Set("Authorization", "Bearer "+token)
	}
	for range maxRedirects {
		resp, body, err := t.exchange(hop)
		if err != nil && ctx.Err() != nil && req.Context().Err() == nil {
			t.silences, t.lastSilence = t.silences+1, time.Now()
			return nil, uncertain{errSilent}
		} else if err != nil {
			return nil, uncertain{err}
		}
		t.silences = 0
		target, err := resp.Location()
		if err != nil || resp.StatusCode/100 != 3 {
			return judge(req, resp, body)
		}
		if target.Scheme != req.URL.Scheme || target.Host != req.URL.Host {
			t.misdirected = errors.New("GitHub redirected to another host, which does not get the token; check GITHUB_API_URL")
			return nil, t.misdirected
		}
		hop = hop.Clone(ctx)
		hop.URL = target
	}
	return nil, errors.New("GitHub redirected too often")
}

func (t *transport) exchange(req *http.Request) (resp *http.Response, body []byte, err error) {
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, nil, err
		}
	}
	if resp, err = t.next.RoundTrip(req); err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	body, err = textfile.ReadAll(resp.Body, maxReplyBytes)
	return resp, body, err
}

func judge(req *http.Request, resp *http.Response, body []byte) (*http.Response, error) {
	if resp.StatusCode/100 == 2 {
		sound := resp.StatusCode == http.StatusNoContent || json.Valid(body)
		if strings.HasSuffix(req.Header.Get("Accept"), "diff") {
			sound = len(body) == 0 || bytes.HasPrefix(body, []byte("diff --git "))
		}
		if !sound {
			return nil, uncertain{errors.New("the reply is not one of GitHub's; check GITHUB_API_URL and any proxy")}
		}
		resp.Header.Del("X-RateLimit-Reset") // or go-github would refuse the next request instead of letting us wait
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	}
	refused := &refusal{status: resp.StatusCode, message: messageIn(body)}
	if wait, ok := rateLimit(resp, refused.message); ok {
		return nil, limited{wait}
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

// rateLimit returns how long GitHub asks us to wait, if resp is a rate limit's.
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
