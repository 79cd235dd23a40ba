// Package github is the route to GitHub, or to a forge whose API is shaped like
// it. It forwards reads of one repository, and keeps comments and checks as drafts.
package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/internal/hosts"
	"github.com/fumehood/fumehood/scopes"
)

// Config says which repository the agent may read, and how.
type Config struct {
	APIURL, GraphQLURL string // the second is empty if the forge has none
	// Judge and Parameters replace GitHub's tables of paths and of their queries.
	Judge      func(granted scopes.Set, target scopes.Target, unsafePath string) (string, error)
	Parameters []string

	Repository  string   // owner/name
	PullRequest int      // 0 if there is none
	Commits     []string // on which a check run or status is taken
	Scopes      scopes.Set
	// Locate, if set, turns a position in a file's diff into a line, or into 0.
	Locate func(path string, position int) (line int, side string)
	// Token returns the real token, which the caller has made a known secret.
	Token func(context.Context) (string, error)
}

type object = broker.Object

type route struct {
	Config
	rest, graphQL broker.Upstream
	placeholder   string
	checks        checks

	mu    sync.Mutex
	known map[string]*jsontree.Node // replies to our own questions, by path
}

// Hosts returns the hosts of github.com.
func Hosts() hosts.List {
	return hosts.List{{Name: "github.com"}, {Name: "githubusercontent.com"}, {Name: "ghe.com"}, {Name: "ghcr.io"}, {Name: "githubcopilot.com"}}
}

// Open adds the route, and returns the hosts of its APIs.
func Open(b *broker.Broker, config Config) (_ hosts.List, err error) {
	g := &route{Config: config, placeholder: b.NewPlaceholder("GITHUB_TOKEN"), known: map[string]*jsontree.Node{}}
	g.checks.runs, g.checks.statuses = map[int]check{}, map[string]int{}
	if g.rest, err = broker.ParseUpstream("GITHUB_API_URL", g.APIURL); err != nil {
		return nil, err
	}
	g.graphQL, err = broker.ParseUpstream("GITHUB_GRAPHQL_URL", cmp.Or(g.GraphQLURL, g.APIURL))
	b.Add(g)
	return hosts.List{g.rest.Host, g.graphQL.Host}, err
}

// The real gh speaks plain HTTP only to the host github.localhost, so it is
// told that this is GitHub, and reaches it through the proxy.
//
// Go takes "localhost" in NO_PROXY to cover that host too. Older releases of gh
// read the upper-case variable first, which therefore lacks it; newer ones are
// given ghAlias in their configuration. Most other programs read the lower-case
// variable first.
const (
	ghHost  = "github.localhost"
	ghAlias = "github.fumehood.invalid"
)

func isFromGH(r *http.Request) bool {
	host := strings.TrimSuffix(r.Host, ":80")
	return host == "api."+ghHost || host == ghAlias
}

func (g *route) Needs(address string) (env, home map[string]string) {
	env = map[string]string{
		"GITHUB_API_URL": "http://" + address + "/github", "GITHUB_GRAPHQL_URL": "http://" + address + "/github/graphql",
		"GITHUB_REPOSITORY": g.Repository, "GITHUB_TOKEN": g.placeholder, "REVIEWDOG_GITHUB_API_TOKEN": g.placeholder,
		"GH_HOST": ghHost, "GH_REPO": g.Repository, "GH_TOKEN": g.placeholder,
		"GH_NO_UPDATE_NOTIFIER": "1", "GH_PROMPT_DISABLED": "1", "GH_TELEMETRY": "0", "NO_PROXY": "127.0.0.1,::1,0.0.0.0",
	}
	if !g.isGitHub() {
		maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasPrefix(name, "GH_") || name == "GITHUB_GRAPHQL_URL" })
		return env, nil
	}
	return env, map[string]string{".config/gh/config.yml": "version: 1\n", ".config/gh/hosts.yml": ghHost + ":\n  api_host: " + ghAlias + "\n"}
}

func (g *route) isGitHub() bool { return g.Judge == nil }

func restError(w http.ResponseWriter, status int, message string) {
	broker.WriteJSON(w, status, object{"message": message, "documentation_url": "https://docs.github.com/rest", "status": fmt.Sprint(status)})
}

func (g *route) Claim(x *broker.Exchange) bool {
	if !isFromGH(x.R) && !x.CutPrefix("/github") {
		return false
	}
	for _, prefix := range []string{"/api/v3/", "/api/v1/"} { // Enterprise Server's and Gitea's
		if rest, ok := strings.CutPrefix(x.Path, prefix); ok {
			x.Path = "/" + rest
		}
	}
	x.Service, x.Shape = "github", restError
	return true
}

func (g *route) Answer(x *broker.Exchange) error {
	if x.R.Method == http.MethodConnect {
		return x.ServeInside()
	}
	if err := broker.Authenticate(g.placeholder, "GITHUB_TOKEN", x.R.Header.Get("Authorization")); err != nil {
		return err
	}
	switch {
	case x.R.Method == http.MethodPost && (x.Path == "/graphql" || x.Path == "/api/graphql"):
		if g.GraphQLURL == "" {
			return broker.Refuse(http.StatusNotFound, "this forge has no GraphQL; use its REST API")
		}
		return g.answerGraphQL(x)
	case x.R.Method == http.MethodGet || x.R.Method == http.MethodHead:
		return g.read(x, x.Path)
	}
	return g.draftREST(x, x.Path)
}

// target is the repository, with its id if path needs that.
func (g *route) target(x *broker.Exchange, path string) scopes.Target {
	t := scopes.Target{Repository: g.Repository, PullRequest: g.PullRequest}
	if strings.HasPrefix(path, "/repositories/") {
		_, _ = fmt.Sscan(g.lookUp(x, "").Get("id").Text(), &t.ID) // without it, the path is refused
	}
	return t
}

// lookUp asks GitHub about something beneath the repository, once. It returns nil on failure.
func (g *route) lookUp(x *broker.Exchange, path string) *jsontree.Node {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.known[path] == nil {
		resp, err := x.Send(http.MethodGet, g.rest.URL("/repos/"+g.Repository+path, ""), http.Header{}, "", g)
		if err != nil {
			return nil
		}
		defer resp.Body.Close()
		if body, err := broker.ReadReply(resp); err == nil && resp.StatusCode == http.StatusOK {
			g.known[path], _ = jsontree.Parse(body)
		}
	}
	return g.known[path]
}

func (g *route) isPullRequest(x *broker.Exchange, nodeID string) bool {
	return g.PullRequest != 0 && nodeID != "" && nodeID == g.lookUp(x, fmt.Sprint("/pulls/", g.PullRequest)).Get("node_id").Str()
}

// Sign makes the route its own Signer, since an App's token is renewed during the run.
func (g *route) Sign(r *http.Request, _ string) error {
	token, err := g.Token(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("User-Agent", "fumehood")
	return err
}

func isForwardedHeader(name string) bool {
	return name == "Accept" || name == "If-None-Match" || name == "X-Github-Api-Version" || name == "Graphql-Features"
}

// isForwardedParameter leaves out callback, which would wrap the reply's JSON in a script.
func (g *route) isForwardedParameter(name string) bool {
	if !g.isGitHub() {
		return slices.Contains(g.Parameters, name)
	}
	return !broker.IsKeyParameter(name) && !strings.HasPrefix(name, "callback")
}

var errNoScope = errors.New("the scope is none, so nothing of GitHub's can be read")

// judge returns the path to forward. Unlike GitHub, it takes no scope to mean
// no metadata either.
func (g *route) judge(x *broker.Exchange, unsafePath string) (string, error) {
	if len(g.Scopes.Strings()) == 0 {
		return "", errNoScope
	}
	if !g.isGitHub() {
		return g.Judge(g.Scopes, g.target(x, unsafePath), unsafePath)
	}
	return g.Scopes.Judge(g.target(x, unsafePath), x.R.Method, unsafePath)
}

func (g *route) read(x *broker.Exchange, unsafePath string) error {
	path, err := g.judge(x, unsafePath)
	if err != nil {
		return broker.Refuse(http.StatusForbidden, "%v", err)
	} else if x.MaskOutgoing(path) != path {
		return broker.Refuse(http.StatusForbidden, "the path holds a secret")
	}
	header, query := x.Headers(isForwardedHeader), x.Query(g.isForwardedParameter)
	if err := x.Decide(broker.Allowed, "within the scopes"); err != nil {
		return err
	}
	resp, err := x.Send(x.R.Method, g.rest.URL(path, query), header, "", g)
	for hops := 0; err == nil && resp.Header.Get("Location") != "" && resp.StatusCode/100 == 3; hops++ {
		resp.Body.Close()
		if hops == 3 {
			return errors.New("GitHub redirects in a loop")
		}
		resp, err = g.follow(x, resp, header)
	}
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if link := resp.Header.Get("Link"); link != "" {
		base := "http://" + x.R.Host
		if x.IsFixed {
			base = "https://" + x.R.Host
		} else if !isFromGH(x.R) {
			base += "/github"
		}
		resp.Header.Set("Link", strings.ReplaceAll(link, "<"+g.rest.Base+"/", "<"+base+"/"))
	}
	// Gitea gives a file or a diff no media type that says so.
	committed := !g.isGitHub() && (strings.HasPrefix(path, "/repos/"+g.Repository+"/raw/") || !strings.HasPrefix(resp.Header.Get("Content-Type"), "application/json"))
	return relay(x, resp, committed)
}

// follow takes a redirect for the agent, since its address often holds a token.
// One within the API is judged anew, and any other gets no credential.
func (g *route) follow(x *broker.Exchange, redirect *http.Response, header http.Header) (*http.Response, error) {
	to, err := redirect.Location()
	if err != nil || (to.Scheme != "https" && !strings.HasPrefix(g.rest.Base, to.Scheme+"://")) {
		return nil, errors.New("GitHub redirected to an address that is not safe to follow")
	}
	path, inAPI := strings.CutPrefix(to.Scheme+"://"+to.Host+to.EscapedPath(), g.rest.Base+"/")
	if !inAPI {
		resp, err := x.Send(x.R.Method, to.String(), http.Header{"User-Agent": {"fumehood"}}, "", nil)
		if err != nil {
			return nil, fmt.Errorf("the download from %s failed", to.Host) // the cause may quote the address
		}
		return resp, nil
	}
	if path, err = g.judge(x, "/"+path); err != nil {
		return nil, broker.Refuse(http.StatusForbidden, "GitHub redirected, and %v", err)
	}
	return x.Send(x.R.Method, g.rest.URL(path, to.RawQuery), header, "", g)
}
