package broker

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/scopes"
)

// GitHub says which repository the agent may read, and how.
type GitHub struct {
	APIURL, GraphQLURL string
	Repository         string // owner/name
	PullRequest        int    // 0 if there is none
	Scopes             scopes.Set
	// Token returns the real token, which the caller has made a known secret.
	Token func(context.Context) (string, error)
}

type githubAPI struct {
	GitHub
	door          *door
	rest, graphQL upstream
	placeholder   string
	drafts        drafts

	mu    sync.Mutex
	known map[string]*node // replies to our own questions, by path
}

func (b *Broker) openGitHub(config Config) (err error) {
	if config.GitHub == nil {
		return nil
	}
	g := &githubAPI{GitHub: *config.GitHub, door: b.door, placeholder: newPlaceholder(), known: map[string]*node{}}
	if g.rest, err = parseUpstream("GITHUB_API_URL", g.APIURL); err != nil {
		return err
	}
	b.github = g
	g.graphQL, err = parseUpstream("GITHUB_GRAPHQL_URL", g.GraphQLURL)
	return err
}

func githubError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, object{"message": message, "documentation_url": "https://docs.github.com/rest", "status": fmt.Sprint(status)})
}

// serve answers a request for path, which the client finds beneath base.
func (g *githubAPI) serve(w http.ResponseWriter, r *http.Request, base, path string) {
	if rest, ok := strings.CutPrefix(path, "/api/v3/"); ok {
		path = "/" + rest
	}
	x := g.door.begin(w, r, "github", r.Method+" "+path, githubError)
	x.finish(g.answer(x, base, path))
}

func (g *githubAPI) answer(x *exchange, base, path string) error {
	if err := authenticate(g.placeholder, "GITHUB_TOKEN", x.r.Header.Get("Authorization")); err != nil {
		return err
	}
	switch {
	case x.r.Method == http.MethodPost && (path == "/graphql" || path == "/api/graphql"):
		return g.answerGraphQL(x)
	case x.r.Method == http.MethodGet || x.r.Method == http.MethodHead:
		return g.read(x, base, path)
	}
	return g.draftREST(x, path)
}

// target is the repository, with its id if path needs that.
func (g *githubAPI) target(x *exchange, path string) scopes.Target {
	t := scopes.Target{Repository: g.Repository, PullRequest: g.PullRequest}
	if strings.HasPrefix(path, "/repositories/") {
		_, _ = fmt.Sscan(g.lookUp(x, "").get("id").text(), &t.ID) // without it, the path is refused
	}
	return t
}

// lookUp asks GitHub about something beneath the repository, once. It returns nil on failure.
func (g *githubAPI) lookUp(x *exchange, path string) *node {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.known[path] == nil {
		resp, err := g.send(x, http.MethodGet, g.rest.url("/repos/"+g.Repository+path, ""), http.Header{}, "")
		if err != nil {
			return nil
		}
		defer resp.Body.Close()
		if body, err := readAll(resp.Body); err == nil && resp.StatusCode == http.StatusOK {
			g.known[path], _ = parseJSON(body)
		}
	}
	return g.known[path]
}

func (g *githubAPI) isPullRequest(x *exchange, nodeID string) bool {
	return g.PullRequest != 0 && nodeID != "" && nodeID == g.lookUp(x, fmt.Sprint("/pulls/", g.PullRequest)).get("node_id").str()
}

func (g *githubAPI) send(x *exchange, method, address string, header http.Header, body string) (*http.Response, error) {
	token, err := g.Token(x.r.Context())
	if err != nil {
		return nil, err
	}
	header = header.Clone()
	header.Set("Authorization", "Bearer "+token)
	header.Set("User-Agent", "fumehood")
	return x.send(method, address, header, body)
}

func isGitHubHeader(name string) bool {
	return name == "Accept" || name == "If-None-Match" || name == "X-Github-Api-Version" || name == "Graphql-Features"
}

// isGitHubParameter leaves out callback, which would wrap the reply's JSON in a script.
func isGitHubParameter(name string) bool {
	return !isKeyParameter(name) && !strings.HasPrefix(name, "callback")
}

var errNoScope = errors.New("the scope is none, so nothing of GitHub's can be read")

// judge returns the path to forward. Unlike GitHub, it takes no scope to mean
// no metadata either.
func (g *githubAPI) judge(x *exchange, unsafePath string) (string, error) {
	if len(g.Scopes.Strings()) == 0 {
		return "", errNoScope
	}
	return g.Scopes.Judge(g.target(x, unsafePath), x.r.Method, unsafePath)
}

func (g *githubAPI) read(x *exchange, base, unsafePath string) error {
	path, err := g.judge(x, unsafePath)
	if err != nil {
		return refuse(http.StatusForbidden, "%v", err)
	} else if x.maskOutgoing(path) != path {
		return refuse(http.StatusForbidden, "the path holds a secret")
	}
	header, query := x.headers(isGitHubHeader), x.query(isGitHubParameter)
	if err := x.decide(Allowed, "within the scopes"); err != nil {
		return err
	}
	resp, err := g.send(x, x.r.Method, g.rest.url(path, query), header, "")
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
		resp.Header.Set("Link", strings.ReplaceAll(link, "<"+g.rest.base+"/", "<"+base+"/"))
	}
	return relayGitHub(x, resp)
}

// follow takes a redirect for the agent, since its address often holds a token.
// One within the API is judged anew, and any other gets no credential.
func (g *githubAPI) follow(x *exchange, redirect *http.Response, header http.Header) (*http.Response, error) {
	to, err := redirect.Location()
	if err != nil || (to.Scheme != "https" && !strings.HasPrefix(g.rest.base, to.Scheme+"://")) {
		return nil, errors.New("GitHub redirected to an address that is not safe to follow")
	}
	path, inAPI := strings.CutPrefix(to.Scheme+"://"+to.Host+to.EscapedPath(), g.rest.base+"/")
	if !inAPI {
		resp, err := x.send(x.r.Method, to.String(), http.Header{"User-Agent": {"fumehood"}}, "")
		if err != nil {
			return nil, fmt.Errorf("the download from %s failed", to.Host) // the cause may quote the address
		}
		return resp, nil
	}
	if path, err = g.judge(x, "/"+path); err != nil {
		return nil, refuse(http.StatusForbidden, "GitHub redirected, and %v", err)
	}
	return g.send(x, x.r.Method, g.rest.url(path, to.RawQuery), header, "")
}
