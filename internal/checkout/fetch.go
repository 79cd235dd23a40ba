package checkout

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	fetchAttempts = 3
	commitGone    = "not our ref" // as a server says it
)

// remote is a repository to fetch from.
type remote struct{ url, token string }

// fetch gets commits by id, with their history to depth.
func (p *privateRepo) fetch(ctx context.Context, depth int, commits []string) error {
	if p.pr.CloneURL == "" {
		return fmt.Errorf("the checkout lacks commit %.12s or its history, and there is no repository to fetch it from", commits[0])
	}
	var options, wanted []string
	if !p.whole { // a depth would cut the history that the checkout has
		options = []string{"--depth=" + strconv.Itoa(depth)}
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(commits))) {
		wanted = append(wanted, id+":refs/fetched/"+id)
	}
	err := p.failed
	if err == nil {
		err = p.git.fetch(ctx, p.dir, remote{p.pr.CloneURL, p.pr.Token}, wanted, options...)
	}
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*gitError](err); ok && !strings.Contains(failure.stderr, commitGone) {
		p.failed = err
	}
	return fmt.Errorf("fetching commit %.12s: %w", commits[len(commits)-1], err)
}

// fetch gets the wanted refspecs into gitDir. The token travels in git's
// environment alone: not in an argument, a URL or a file.
func (g *gitProgram) fetch(ctx context.Context, gitDir string, from remote, wanted []string, options ...string) error {
	address, err := url.Parse(from.url)
	if err != nil || !slices.Contains([]string{"https", "http", "file"}, address.Scheme) || address.User != nil {
		return errors.New("the repository's clone URL must be an https URL without a user or password")
	}
	call := gitCall{
		gitDir: gitDir,
		args:   slices.Concat([]string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc", "--stdin"}, options, []string{"--", from.url}),
		env:    append(networkEnv(), "GIT_ALLOW_PROTOCOL="+address.Scheme),
		config: []setting{{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "30"}},
		stdin:  string(lines(wanted)),
	}
	call.config = slices.Concat(call.config, g.networkConfig(ctx, gitDir), []setting{
		{"protocol.version", "2"},         // which serves any commit by id
		{"http.followRedirects", "false"}, // git would send the token on to the new host
		{"fetch.unpackLimit", "1"},
		{"core.fsync", "none"},
	})
	if from.token != "" {
		basic := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + from.token))
		call.config = append(call.config, setting{"http.extraHeader", "Authorization: Basic " + basic})
	}
	for attempt := 1; ; attempt++ {
		_, err := g.output(ctx, call)
		if err == nil {
			return nil
		}
		remedy, transient := diagnose(err)
		if !transient || attempt == fetchAttempts {
			return fmt.Errorf("%s: %w%s", from.url, err, remedy)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Duration(attempt) * 500 * time.Millisecond):
		}
	}
}

// diagnose reads what a failed fetch said.
func diagnose(err error) (remedy string, transient bool) {
	failure, ok := errors.AsType[*gitError](err)
	if !ok {
		return "", false
	}
	said := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(failure.stderr, phrase) })
	}
	switch {
	case said("could not read Username", "Authentication failed", "error: 403", "not found"):
		return "; the job's token needs the permission contents: read on this repository", false
	case said(commitGone):
		return "; the commit is gone from the repository, so start the review again", false
	case said("certificate"):
		return "; name a private certificate authority in SSL_CERT_FILE", false
	case said("error: 30"):
		return "; a redirect is not followed, since it would be given the token", false
	case said("too slow", "timed out"):
		return "; the server did not answer, so start the review again later", false
	case said("unknown option"):
		return "; fetching needs git 2.31 or later", false
	}
	return "", !said("No space left")
}

// networkEnv passes on how this machine reaches the network.
func networkEnv() []string {
	env := passOn(
		"HTTPS_PROXY", "https_proxy", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy",
		"GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_SSL_CERT", "GIT_SSL_KEY", "GIT_PROXY_SSL_CAINFO", "GIT_EXEC_PATH",
	)
	// What our own HTTP client heeds, git should too, under the names it knows.
	for ours, gits := range map[string]string{"SSL_CERT_FILE": "GIT_SSL_CAINFO", "SSL_CERT_DIR": "GIT_SSL_CAPATH", "HTTP_PROXY": "http_proxy"} {
		if value := os.Getenv(ours); value != "" && os.Getenv(gits) == "" {
			env = append(env, gits+"="+value)
		}
	}
	return env
}

func passOn(names ...string) []string {
	var env []string
	for _, name := range names {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// networkConfig returns the proxies and certificates in the user's and the
// system's git configuration. The rest of it, with its helpers and rewritten
// URLs, stays out.
func (g *gitProgram) networkConfig(ctx context.Context, gitDir string) []setting {
	listing, _ := g.output(ctx, gitCall{ // without them, the fetch says what is wrong
		gitDir: gitDir,
		args:   []string{"config", "-z", "--type=path", "--get-regexp", `^http\.(.*\.)?(proxy|proxyauthmethod|(proxy)?ssl(cainfo|capath|cert|key))$`},
		env:    append([]string{"GIT_CONFIG_NOSYSTEM=0"}, passOn("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")...),
	})
	var settings []setting
	for item := range strings.SplitSeq(listing, "\x00") {
		if key, value, ok := strings.Cut(item, "\n"); ok {
			settings = append(settings, setting{key, value})
		}
	}
	return settings
}
