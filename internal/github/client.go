// Package github reads a pull request and publishes a checked review of it.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	api "github.com/google/go-github/v62/github"

	"github.com/fumehood/fumehood/redact"
)

// TokenSource returns the token for a request; an empty one sends none.
type TokenSource func(context.Context) (string, error)

// Config describes a Client.
type Config struct {
	APIURL     string
	Repository string            // owner/name
	Transport  http.RoundTripper // default: http.DefaultTransport
	Token      TokenSource
	Anonymous  bool // there is no token
	// PublishToken, if set, replaces Token in Publish and Outdate. It needs
	// pull_requests:write, and is not asked for before one of them is called.
	PublishToken TokenSource
	Redactor     *redact.Redactor // for the words that we add to a review
}

// Client talks to GitHub about one repository.
type Client struct {
	config      Config
	base        *url.URL
	owner, name string
	api         *api.Client
	patience    patience
	silences    *atomic.Int32
}

// New returns a Client. It makes no request.
func New(config Config) (*Client, error) {
	base, err := url.Parse(strings.TrimRight(config.APIURL, "/") + "/")
	if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" {
		return nil, errors.New("GITHUB_API_URL is not an address such as https://api.github.com")
	}
	owner, name, ok := splitRepository(config.Repository)
	if !ok {
		return nil, errors.New("GITHUB_REPOSITORY is not of the form owner/name")
	}
	c := Client{config: config, base: base, owner: owner, name: name, patience: usualPatience, silences: new(atomic.Int32)}
	return c.withToken(config.Token), nil
}

func splitRepository(repository string) (owner, name string, ok bool) {
	owner, name, _ = strings.Cut(repository, "/")
	plain := func(s string) bool { return strings.Trim(s, ".") != "" && url.PathEscape(s) == s }
	return owner, name, plain(owner) && plain(name)
}

func (c Client) withToken(token TokenSource) *Client {
	next := cmp.Or(c.config.Transport, http.DefaultTransport)
	c.api = api.NewClient(&http.Client{Transport: &transport{next: next, token: token, patience: c.patience, silences: c.silences}})
	c.api.BaseURL, c.api.UserAgent = c.base, "fumehood"
	return &c
}

func (c *Client) forPublishing() *Client {
	if c.config.PublishToken == nil {
		return c
	}
	return c.withToken(c.config.PublishToken)
}

// refusal is an answer of GitHub's that another try would not change.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("GitHub answered %d", r.status)
	if r.message != "" {
		text += " (" + r.message + ")"
	}
	switch r.status {
	case http.StatusUnauthorized:
		text += "; the token is missing, wrong or expired"
	case http.StatusForbidden, http.StatusNotFound:
		text += "; check the repository, the pull request's number and the token's permissions"
	}
	return text
}

// statusOf returns the status of a refusal, and 0 for any other error.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// failure says what was being done, in place of the URL that net/http adds.
func failure(doing string, err error) error {
	if wrapped, ok := err.(*url.Error); ok { //nolint:errorlint // only the outermost error is dropped
		err = wrapped.Err
	}
	return fmt.Errorf("%s: %w", doing, err)
}

// maxPages ends a listing that a faulty server would not.
const maxPages = 300

// all collects every page of a listing. It takes only the number from a Link
// header, so that a reply cannot send the token elsewhere.
func all[T any](page func(api.ListOptions) ([]T, *api.Response, error)) ([]T, error) {
	var items []T
	options := api.ListOptions{PerPage: 100}
	for range maxPages {
		more, response, err := page(options)
		if err != nil {
			return nil, err
		}
		if items, options.Page = append(items, more...), response.NextPage; options.Page == 0 {
			return items, nil
		}
	}
	return nil, fmt.Errorf("the list has more than %d pages", maxPages)
}

// login returns the name under which this token's comments appear.
func (c *Client) login(ctx context.Context) (string, error) {
	const doing = "finding out whose token this is"
	user, _, err := c.api.Users.Get(ctx, "")
	switch status := statusOf(err); {
	case err == nil && user.GetLogin() != "":
		return user.GetLogin(), nil
	case err != nil && status != http.StatusForbidden && status != http.StatusNotFound:
		return "", failure(doing, err)
	}
	// An installation's token is no user. Only GraphQL tells which App it is of.
	endpoint := "graphql"
	if strings.HasSuffix(c.base.Path, "/api/v3/") {
		endpoint = "../graphql"
	}
	request, err := c.api.NewRequest(http.MethodPost, endpoint, map[string]string{"query": "query { viewer { login } }"})
	if err != nil {
		return "", err
	}
	var reply struct {
		Data struct{ Viewer struct{ Login string } }
	}
	if _, err := c.api.Do(ctx, request, &reply); err != nil && statusOf(err) == 0 {
		return "", failure(doing, err)
	}
	return strings.TrimSuffix(cmp.Or(reply.Data.Viewer.Login, "github-actions"), "[bot]") + "[bot]", nil
}
