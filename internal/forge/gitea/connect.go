// Package gitea is the Forge of Gitea, and of Forgejo, which shares its API.
package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
	"github.com/fumehood/fumehood/scopes"
)

// Name is this forge's value of the setting forge.
const Name = "gitea"

// TokenVariable stands in for GITHUB_TOKEN.
const TokenVariable = "GITEA_TOKEN"

// apiPath ends the API's address.
const apiPath = "/api/v1"

// oldestMinor is the first Gitea 1.x with all that we call, and the one that Forgejo calls itself.
const oldestMinor = 22

type client struct {
	forge.Config
	api   rest.Client
	token string
	event func() (*event, error)

	login   string          // once known
	writers map[string]bool // those who were asked about
}

// Connect is the forge.Connector of Gitea.
func Connect(config forge.Config) (forge.Forge, error) {
	detected := config.Getenv("GITEA_ACTIONS") != "" || config.Getenv("FORGEJO_ACTIONS") != "" || strings.HasSuffix(config.Run.APIURL, apiPath)
	if config.Run.Repository == "" || config.Name != Name && (config.Name != "" || !detected) {
		return nil, nil
	}
	if config.Getenv("GITHUB_API_URL") == "" { // its default would send the token to GitHub
		if config.Getenv("GITHUB_SERVER_URL") == "" {
			return nil, errors.New("set GITHUB_SERVER_URL to Gitea's address, such as https://gitea.example.com")
		}
		config.Run.APIURL = config.Run.ServerURL + apiPath
	}
	if config.HasApp {
		return nil, errors.New("Gitea has no Apps; leave app-id and app-private-key out, and give an access token instead") //nolint:staticcheck // a name
	}
	server, err := rest.NewServer("Gitea", config)
	if err != nil {
		return nil, err
	}
	server.RestartTime = 2 * time.Minute
	c := &client{Config: config, token: cmp.Or(config.Getenv("GITHUB_TOKEN"), config.Getenv(TokenVariable)), writers: map[string]bool{}}
	source, _ := c.Token(nil)
	c.api, c.event = server.Client(source), rest.Event[event](c.Event)
	return c, nil
}

func (c *client) API() forge.API {
	return forge.API{Name: "Gitea", URL: c.Run.APIURL, Judge: judge, Parameters: parameters}
}

func (c *client) HasToken() bool { return c.token != "" }

// Token cannot narrow anything: Gitea mints no tokens.
func (c *client) Token(scopes.Set) (forge.TokenSource, error) {
	return func(context.Context) (string, error) { return c.token, nil }, nil
}

func (c *client) Remote(context.Context) (forge.Remote, error) {
	return forge.Remote{URL: c.Run.RepositoryURL() + ".git", Token: c.token}, nil
}

func (c *client) Close(context.Context) error { return nil }

func (c *client) checkVersion(ctx context.Context) error {
	reply, err := rest.Get[struct{ Version string }](ctx, c.api, "version")
	if err != nil {
		return failure("asking Gitea for its version", err)
	}
	if isTooOld(reply.Version) {
		return fmt.Errorf("the server is Gitea %.40q, and Fumehood needs 1.%d or later; upgrade it", reply.Version, oldestMinor)
	}
	return nil
}

// isTooOld also reads Forgejo's "11.0.1+gitea-1.22.0". A build from source has no number.
func isTooOld(version string) bool {
	if _, compatible, ok := strings.Cut(version, "+gitea-"); ok {
		version = compatible
	}
	var major, minor int
	_, err := fmt.Sscanf(strings.TrimPrefix(version, "v"), "%d.%d", &major, &minor)
	return err == nil && major == 1 && minor < oldestMinor
}

// path returns the address of something in the repository.
func (c *client) path(format string, args ...any) string {
	return "repos/" + c.Run.Repository + fmt.Sprintf(format, args...)
}

func escapePath(name string) string { return (&url.URL{Path: name}).EscapedPath() }

// entity is what has an id, which Gitea counts up.
type entity struct{ ID int64 }

func (e entity) id() int64 { return e.ID }

// list returns a whole listing, oldest first. Asked for no page, Gitea gives all
// of some listings and the first page of others, and no header tells which.
func list[T interface{ id() int64 }](ctx context.Context, c *client, path string) (all []T, err error) {
	seen := map[int64]bool{}
	for page, query := 1, ""; page <= rest.MaxPages; page, query = page+1, fmt.Sprint("?page=", page+1) {
		more, err := rest.Get[[]T](ctx, c.api, path+query)
		if more = slices.DeleteFunc(more, func(item T) bool { return seen[item.id()] }); err != nil || len(more) == 0 {
			slices.SortFunc(all, func(a, b T) int { return cmp.Compare(a.id(), b.id()) })
			return all, err
		}
		for _, item := range more {
			all, seen[item.id()] = append(all, item), true
		}
	}
	return nil, fmt.Errorf("the list has more than %d pages", rest.MaxPages)
}

// tokenScopes are all that a run asks of an access token.
const tokenScopes = "read:user, write:issue and write:repository"

// failure is rest.Failure with the remedy for a token that lacks a scope.
func failure(doing string, err error) error {
	if r, ok := errors.AsType[*rest.Refusal](err); ok && r.Status == http.StatusForbidden && strings.Contains(r.Message, "required scope") {
		return fmt.Errorf("%s: Gitea says: %s; make an access token with the scopes %s, or use the job's own", doing, r.Message, tokenScopes)
	}
	return rest.Failure(doing, err)
}
