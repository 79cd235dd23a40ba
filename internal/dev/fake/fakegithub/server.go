// Package fakegithub is a strict GitHub for tests. It listens on loopback,
// holds one private repository, and is laid out as GitHub Enterprise Server
// is: git at the root and the REST API under /api/v3.
//
//	hub := fakegithub.New(t, repo)
//	pull := hub.OpenPull(fakegithub.PullSpec{Head: "feature", Fork: true})
//	env := hub.Env(pull.Event("pull_request"))
//	... run something in pull.Checkout() with env ...
//	comments := pull.Comments()
package fakegithub

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// The one repository, and the people whom every server knows.
const (
	Owner        = "octo"
	Name         = "demo"
	Repository   = Owner + "/" + Name
	RepositoryID = 4242

	Maintainer = "maintainer" // has write access
	Outsider   = "outsider"   // has none; owns the fork
)

const (
	apiPrefix  = "/api/v3"
	repoPrefix = apiPrefix + "/repos/" + Repository
)

// Server is a running fake. Its methods are safe for concurrent use.
type Server struct {
	URL        string // GITHUB_SERVER_URL
	APIURL     string // GITHUB_API_URL
	GraphQLURL string // GITHUB_GRAPHQL_URL
	CloneURL   string
	Token      string // a GITHUB_TOKEN that may read contents and write to pull requests and issues

	t      testing.TB
	mux    *http.ServeMux
	source string // the test's repository
	bare   string // the copy that is served

	mu        sync.Mutex
	clock     time.Time
	lastID    int64
	tokens    map[string]Identity
	roles     map[string]string
	pulls     []*Pull
	checkRuns []CheckRun
	statuses  []object
	faults    []*Fault
	requests  []Request
}

// Request is one request as it arrived.
type Request struct {
	Method string
	Path   string // without /api/v3
	Query  string
	Header http.Header
	Token  string // from the Authorization header, in whichever scheme
	Body   string
}

// object is a JSON object in a reply.
type object = map[string]any

// New serves a copy of the git repository at dir, whose default branch is
// main, until the test ends. It never changes dir.
func New(t testing.TB, dir string) *Server {
	t.Helper()
	s := &Server{
		t: t, mux: http.NewServeMux(), source: dir,
		clock:  time.Now().Add(-24 * time.Hour).UTC().Truncate(time.Second),
		lastID: 1 << 32, // real ids no longer fit 32 bits
		tokens: map[string]Identity{},
		roles:  map[string]string{Maintainer: "write"},
	}
	s.Token = s.NewToken(Actions(Permissions{"contents": "read", "pull_requests": "write", "issues": "write"}))
	s.routeGit()
	s.routeAccounts()
	s.routePulls()
	s.routeComments()
	s.routeReviews()
	s.routeThreads()
	s.routeCheckRuns()
	s.routeRelated()
	s.routeGraphQL()
	s.mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fail(w, http.StatusNotFound, "Not Found") })

	server := httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.URL = "http://" + server.Listener.Addr().String()
	s.APIURL, s.GraphQLURL, s.CloneURL = s.URL+apiPrefix, s.URL+"/api/graphql", s.URL+"/"+Repository+".git"
	server.Start()
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return s
}

// Handle adds a route that the fake lacks. The pattern is http.ServeMux's,
// with the whole path; the handler does its own authentication.
func (s *Server) Handle(pattern string, handler http.HandlerFunc) { s.mux.Handle(pattern, handler) }

// Requests returns what has arrived so far, refused requests included.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Count returns how many requests had this method and a path with this ending.
func (s *Server) Count(method, pathSuffix string) int {
	n := 0
	for _, r := range s.Requests() {
		if r.Method == method && strings.HasSuffix(r.Path, pathSuffix) {
			n++
		}
	}
	return n
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	record := Request{r.Method, strings.TrimPrefix(r.URL.Path, apiPrefix), r.URL.RawQuery, r.Header.Clone(), tokenOf(r), string(body)}
	s.mu.Lock()
	s.requests = append(s.requests, record)
	fault := s.takeFault(record)
	s.mu.Unlock()

	if fault != nil {
		fault(w, r, http.HandlerFunc(s.dispatch))
		return
	}
	s.dispatch(w, r)
}

func (s *Server) dispatch(w http.ResponseWriter, r *http.Request) {
	if r.UserAgent() == "" {
		fail(w, http.StatusForbidden, "Request forbidden by administrative rules. Please make sure your request has a User-Agent header")
		return
	}
	for _, alias := range []string{fmt.Sprintf("%s/repositories/%d", apiPrefix, RepositoryID), repoPrefix} {
		if path := r.URL.Path + "/"; len(path) > len(alias) && strings.EqualFold(path[:len(alias)+1], alias+"/") {
			r.URL.Path, r.URL.RawPath = repoPrefix+r.URL.Path[len(alias):], ""
		}
	}
	s.mux.ServeHTTP(w, r)
}

// call is an authenticated API request. Its handler runs with s.mu held.
type call struct {
	w   http.ResponseWriter
	r   *http.Request
	who Identity
}

// route serves "METHOD /path" beneath /api/v3 to tokens with a permission such
// as "issues:write", or to any token if that is empty. "/repo" stands for this
// repository's prefix.
func (s *Server) route(pattern, permission string, handler func(call)) {
	method, path, _ := strings.Cut(pattern, " ")
	if path == "/repo" || strings.HasPrefix(path, "/repo/") {
		path = "/repos/" + Repository + strings.TrimPrefix(path, "/repo")
	}
	s.mux.HandleFunc(method+" "+apiPrefix+path, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if who, ok := s.authorize(w, r, permission); ok {
			handler(call{w, r, who})
		}
	})
}

// decode reads the request's body into v, or answers that it cannot.
func (c call) decode(v any) bool {
	decoder := json.NewDecoder(c.r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(v); err != nil {
		fail(c.w, http.StatusBadRequest, "Problems parsing JSON")
		return false
	}
	return true
}

// page answers with one page of items. As on GitHub, the links name the
// repository by its id.
func (s *Server) page(c call, items []object) {
	query := c.r.URL.Query()
	size, _ := strconv.Atoi(query.Get("per_page"))
	if size = min(size, 100); size <= 0 {
		size = 30
	}
	number, _ := strconv.Atoi(query.Get("page"))
	number = max(number, 1)
	link := func(to int, rel string) string {
		query.Set("page", strconv.Itoa(to))
		path := strings.Replace(c.r.URL.Path, repoPrefix, fmt.Sprintf("%s/repositories/%d", apiPrefix, RepositoryID), 1)
		return fmt.Sprintf("<%s%s?%s>; rel=%q", s.URL, path, query.Encode(), rel)
	}
	if last := (len(items) + size - 1) / size; number < last {
		c.w.Header().Set("Link", link(number+1, "next")+", "+link(last, "last"))
	}
	reply(c.w, http.StatusOK, append([]object{}, items[min((number-1)*size, len(items)):min(number*size, len(items))]...))
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

// fail answers in GitHub's error shape. Each detail is a string or an object.
func fail(w http.ResponseWriter, status int, message string, details ...any) {
	body := object{"message": message, "documentation_url": "https://docs.github.com/rest", "status": strconv.Itoa(status)}
	if len(details) > 0 {
		body["errors"] = details
	}
	reply(w, status, body)
}

// tick returns the time of a new happening, a minute after the one before.
func (s *Server) tick() time.Time {
	s.clock = s.clock.Add(time.Minute)
	return s.clock
}

func (s *Server) newID() int64 {
	s.lastID++
	return s.lastID
}
