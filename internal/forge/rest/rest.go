// Package rest calls a forge's REST API, which is GitHub's or shaped like it.
//
// Replies are decoded into the caller's own types, which hold only what it uses:
// with a library's, any field that the forge has since changed would end the run.
package rest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	api "github.com/google/go-github/v62/github"

	"github.com/fumehood/fumehood/internal/forge"
)

// Server is a forge's API. All tokens share it, one request at a time.
type Server struct {
	// RestartTime is how long reads wait for a server that has answered before.
	RestartTime time.Duration

	name        string
	base        *url.URL
	next        http.RoundTripper
	answered    bool
	silences    int // in a row
	lastSilence time.Time
	misdirected error // once set, ends every request
}

// NewServer checks the runner's variables. It makes no request.
func NewServer(name string, config forge.Config) (*Server, error) {
	base, err := url.Parse(config.Run.APIURL + "/")
	if err != nil || base.Host == "" || base.Scheme != "https" && base.Scheme != "http" {
		return nil, errors.New("GITHUB_API_URL is not an address such as https://api.github.com")
	}
	if !forge.IsRepository(config.Run.Repository) {
		return nil, errors.New("GITHUB_REPOSITORY is not of the form owner/name")
	}
	return &Server{name: name, base: base, next: config.Transport}, nil
}

// Client is the API under one token.
type Client struct{ api *api.Client }

// Client returns the API under a token.
func (s *Server) Client(token forge.TokenSource) Client {
	client := api.NewClient(&http.Client{Transport: authorized{s, token}})
	client.BaseURL, client.UserAgent = s.base, "fumehood"
	return Client{client}
}

// BasePath is what every request's path begins with.
func (r Client) BasePath() string { return r.api.BaseURL.Path }

// Call sends body, if any, as JSON, and decodes the answer into reply, if any.
func (r Client) Call(ctx context.Context, method, path string, body, reply any, options ...api.RequestOption) (*api.Response, error) {
	request, err := r.api.NewRequest(method, path, body, options...)
	if err != nil {
		return nil, err
	}
	response, err := r.api.Do(ctx, request, reply)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the callers say what was being done, which helps more than the address
	}
	return response, err
}

// Get reads one object.
func Get[T any](ctx context.Context, r Client, path string) (reply T, err error) {
	_, err = r.Call(ctx, http.MethodGet, path, nil, &reply)
	return reply, err
}

// MaxPages ends a listing that a faulty server would not.
const MaxPages = 300

// List collects every page of a listing. It takes only the number from a Link
// header, so that a reply cannot send the token elsewhere.
func List[T any](ctx context.Context, r Client, path string, filters ...string) (items []T, err error) {
	page := 1
	for range MaxPages {
		var more []T
		query := slices.Concat(filters, []string{"per_page=100", fmt.Sprint("page=", page)})
		response, err := r.Call(ctx, http.MethodGet, path+"?"+strings.Join(query, "&"), nil, &more)
		if err != nil {
			return nil, err
		}
		if items, page = append(items, more...), response.NextPage; page == 0 {
			return items, nil
		}
	}
	return nil, fmt.Errorf("the list has more than %d pages", MaxPages)
}

// Refusal is an answer other than success.
type Refusal struct {
	Status  int
	Message string
	server  string
}

func (r *Refusal) Error() string {
	text := fmt.Sprintf("%s answered %d", r.server, r.Status)
	if r.Message != "" {
		text += " (" + r.Message + ")"
	}
	switch r.Status {
	case http.StatusUnauthorized:
		text += "; the token is missing, wrong or expired"
	case http.StatusForbidden, http.StatusNotFound:
		text += "; check the repository, the pull request's number and the token's permissions"
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		text += "; check that the server is up"
	}
	return text
}

// Is tells which of the forge's errors this is.
func (r *Refusal) Is(target error) bool {
	return target == forge.ErrGone && r.Status == http.StatusNotFound || target == forge.ErrRejected && r.Status == http.StatusUnprocessableEntity
}

// StatusOf returns the status of a refusal, and 0 for any other error.
func StatusOf(err error) int {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Status
	}
	return 0
}

// Failure says what was being done when err, which may be nil, happened.
func Failure(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
