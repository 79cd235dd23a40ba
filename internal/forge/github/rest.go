package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	api "github.com/google/go-github/v62/github"

	"github.com/fumehood/fumehood/internal/forge"
)

// rest is the API under one token. Replies are decoded into types of our own,
// which hold only what we use: with go-github's, any field that GitHub has
// since changed would end the run.
type rest struct{ *api.Client }

func newREST(base *url.URL, shared *transport, token forge.TokenSource) rest {
	client := api.NewClient(&http.Client{Transport: authorized{shared, token}})
	client.BaseURL, client.UserAgent = base, "fumehood"
	return rest{client}
}

// call sends body, if any, as JSON, and decodes the answer into reply, if any.
func (r rest) call(ctx context.Context, method, path string, body, reply any, options ...api.RequestOption) (*api.Response, error) {
	request, err := r.NewRequest(method, path, body, options...)
	if err != nil {
		return nil, err
	}
	response, err := r.Do(ctx, request, reply)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the callers say what was being done, which helps more than the address
	}
	return response, err
}

func get[T any](ctx context.Context, r rest, path string) (reply T, err error) {
	_, err = r.call(ctx, http.MethodGet, path, nil, &reply)
	return reply, err
}

// maxPages ends a listing that a faulty server would not.
const maxPages = 300

// list collects every page of a listing. It takes only the number from a Link
// header, so that a reply cannot send the token elsewhere.
func list[T any](ctx context.Context, r rest, path string, filters ...string) (items []T, err error) {
	page := 1
	for range maxPages {
		var more []T
		query := slices.Concat(filters, []string{"per_page=100", fmt.Sprint("page=", page)})
		response, err := r.call(ctx, http.MethodGet, path+"?"+strings.Join(query, "&"), nil, &more)
		if err != nil {
			return nil, err
		}
		if items, page = append(items, more...), response.NextPage; page == 0 {
			return items, nil
		}
	}
	return nil, fmt.Errorf("the list has more than %d pages", maxPages)
}

// graphQL runs a query. What GitHub refuses within it is missing from the reply.
func graphQL[T any](ctx context.Context, r rest, query string, variables map[string]any) (T, error) {
	endpoint := "graphql"
	if strings.HasSuffix(r.BaseURL.Path, "/api/v3/") {
		endpoint = "../graphql"
	}
	var reply struct{ Data T }
	_, err := r.call(ctx, http.MethodPost, endpoint, map[string]any{"query": query, "variables": variables}, &reply)
	return reply.Data, err
}

// refusal is an answer of GitHub's other than success.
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

func (r *refusal) Is(target error) bool {
	return target == forge.ErrGone && r.status == http.StatusNotFound || target == forge.ErrRejected && r.status == http.StatusUnprocessableEntity
}

// statusOf returns the status of a refusal, and 0 for any other error.
func statusOf(err error) int {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r.status
	}
	return 0
}

// failure says what was being done when err, which may be nil, happened.
func failure(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
