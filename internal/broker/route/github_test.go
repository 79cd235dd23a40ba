package route

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/internal/broker/route/github"
	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/redact"
	"github.com/fumehood/fumehood/scopes"
)

const (
	repo       = "${GITHUB_API_URL}/repos/octo/demo"
	headCommit = "0123456789abcdef0123456789abcdef01234567"
	authorized = "Authorization: token ${GITHUB_TOKEN}"
)

var defaultScopes = scopes.Set{scopes.Contents: scopes.Read, scopes.PullRequests: scopes.Read}

func newGitHubRig(t *testing.T, granted ...string) (*rig, *fakegithub.Server, *fakegithub.Pull) {
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{Title: "The title"}, nil, map[string]string{"a": "a\n", "b": "b\n"})
	redactor := redact.New()
	_ = redactor.AddSecret("GITHUB_TOKEN", hub.Token)
	return newRig(t, Config{GitHub: testGitHub(hub.APIURL, hub.GraphQLURL, hub.Token, granted...)}, broker.Config{Redactor: redactor}), hub, pull
}

func testGitHub(api, graphQL, token string, granted ...string) *github.Config {
	g := &github.Config{
		APIURL: api, GraphQLURL: graphQL, Repository: fakegithub.Repository, PullRequest: 7, Commits: []string{headCommit}, Scopes: defaultScopes,
		Token: func(context.Context) (string, error) { return token, nil },
	}
	if granted != nil {
		g.Scopes, _ = scopes.Parse(granted...)
	}
	return g
}

func TestReadsAreHeldToTheScopes(t *testing.T) {
	r, hub, _ := newGitHubRig(t)
	for _, address := range []string{
		repo + "/issues/1", repo + "/actions/secrets", repo + "/../other/pulls", repo + "/pulls/%2e%2e/%2e%2e/other", repo + "2/pulls",
		"${GITHUB_API_URL}/user", "${GITHUB_API_URL}/search/code", "${GITHUB_API_URL}/repositories/1/pulls",
	} {
		testkit.Contains(t, r.expect(403, "GET", address, "", authorized), `"message":"fumehood: `)
	}
	r.expect(401, "GET", repo, "", "Authorization: token "+hub.NewToken(fakegithub.Identity{Login: "outsider"}))
	if sent := hub.Requests(); len(sent) != 1 || sent[0].Path != "/repos/octo/demo" { // to learn the repository's id
		t.Errorf("GitHub got %v", sent)
	}
	testkit.Contains(t, r.expect(200, "GET", repo+"/pulls/7", "", authorized), "The title")
	first := r.expect(200, "GET", repo+"/pulls/7/files?per_page=1", "", authorized)
	next := regexp.MustCompile(`<(.*?)>; rel="next"`).FindStringSubmatch(first)[1]
	testkit.Contains(t, next, r.env("GITHUB_API_URL")+"/repositories/4242/")
	testkit.Contains(t, r.expect(200, "GET", next, "", authorized), `"filename":"b"`)
}

func TestRepliesHoldNoCredential(t *testing.T) {
	r, hub, _ := newGitHubRig(t)
	embedded := testkit.Secret()
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "archive for [%s]", r.Header.Get("Authorization"))
	}))
	defer storage.Close()
	hub.Handle("GET /api/v3/repos/octo/demo/contents/a", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"download_url":"https://raw.example.com/a?token=%s","echo":%q}`, embedded, r.Header.Get("Authorization"))
	})
	hub.Inject(fakegithub.Fault{Path: "/tarball", Effect: fakegithub.RedirectTo(302, storage.URL+"/x?token="+embedded)},
		fakegithub.Fault{Path: "/pulls/7", Effect: fakegithub.Redirect(301)},
		fakegithub.Fault{Path: "/pulls/8", Effect: fakegithub.RedirectTo(301, hub.APIURL+"/repos/octo/other/pulls/8")})
	var all string
	for _, path := range []string{"", "/contents/a", "/tarball", "/pulls/7"} {
		all += r.expect(200, "GET", repo+path, "", authorized)
	}
	r.expect(403, "GET", repo+"/pulls/8", "", authorized)
	testkit.Contains(t, all, "full_name", "https://raw.example.com/a", "archive for []", "The title")
	testkit.Lacks(t, all+r.record(), "temp_clone_token", "ghs_", embedded)
}

func TestNoMediaTypeOrFieldCarriesADownloadToken(t *testing.T) {
	r, hub, _ := newGitHubRig(t)
	token, replies := testkit.Secret(), make(chan string, 1)
	hub.Handle("GET /api/v3/repos/octo/demo/contents/a", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.Header.Get("Accept"))
		w.Header().Set("Content-Location", "https://example.com/a?token="+token)
		fmt.Fprint(w, r.URL.Query().Get("callback"), strings.ReplaceAll(<-replies, "TOKEN", token))
	})
	get := func(media, reply string) string {
		replies <- reply
		return r.expect(200, "GET", repo+"/contents/a?callback=wrapped", "", authorized, "Accept: "+media)
	}
	for _, media := range []string{"application/json", "application/vnd.github.object", "application/vnd.github.v3.full", "application/vnd.github.html+json", "application/vnd.github.raw+json", "text/plain"} {
		for _, reply := range []string{
			`{"entries":[{"download_url":"https://example.com/kept?token=TOKEN"}]}`, `[{"_links":{"raw":"https://example.com/kept\u003fv=1\u0026token=TOKEN"}}]`,
			`{"body_html":"<img src=\"https://example.com/kept?v=1&amp;jwt=TOKEN\">"}`, `["https://example.com/kept?X-Amz-Signature=TOKEN"]`,
			`{"kept":{"temp_clone_token":"TOKEN"}}`,
		} {
			got := get(media, reply)
			testkit.Contains(t, got, "kept")
			testkit.Lacks(t, got, token, "wrapped")
		}
	}
	testkit.Lacks(t, get("application/vnd.github.html", `<img src="/a.png?jwt=TOKEN">`), token)

	const code = "+get(base + '/a?token=' + mine) // /a?token=x"
	testkit.Contains(t, get("application/vnd.github.raw", code), code)
	testkit.Contains(t, get("application/json", `{"patch":"`+code+`"}`), code)
}

func TestScopeNoneForwardsNothing(t *testing.T) {
	r, hub, _ := newGitHubRig(t, "none")
	for _, address := range []string{repo, repo + "/tags", repo + "/contributors", repo + "/license", repo + "/topics", "${GITHUB_API_URL}/rate_limit"} {
		testkit.Contains(t, r.expect(403, "GET", address, "", authorized), "the scope is none")
	}
	testkit.Contains(t, r.graphQL("{"+ours+"{name}}", "{}"), "the scope is none")
	r.expect(201, "POST", repo+"/issues/7/comments", `{"body":"still a draft"}`, authorized)
	if sent := hub.Requests(); len(sent) > 0 {
		t.Errorf("GitHub got %v", sent)
	}
}

func TestAnotherPullRequestsConversationNeedsIssues(t *testing.T) {
	const talk = "{ title said: comments(first: 1) { nodes { body } } }"
	for field, underReview := range map[string]bool{
		"pullRequest(number: 7)" + talk: true, "pullRequest(number: $seven)" + talk: true,
		"pullRequest(number: 8)" + talk: false, "pullRequest(number: $eight)" + talk: false, "pullRequest(number: 7, number: 8)" + talk: false,
		"pullRequests(first: 9) { nodes " + talk + "}": false, "pullRequests(first: 9) { edges { node { ... on PullRequest " + talk + "}}}": false,
		"a: pullRequest(number: 7) { ...F } b: pullRequest(number: 8) { ...F }": false,
	} {
		for granted, want := range map[string]bool{"pull-requests:read": underReview, "pull-requests:read,issues:read": true} {
			forwarded := make(chan string, 1)
			api := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				forwarded <- string(body)
			}))
			query := "query($seven: Int, $eight: Int = 7) {" + ours + "{" + field + "}}"
			if strings.Contains(field, "...F") {
				query += " fragment F on PullRequest " + talk
			}
			newRig(t, Config{GitHub: testGitHub(api.URL, api.URL, "", granted)}).graphQL(query, `{"seven":7,"eight":8}`)
			if api.Close(); len(forwarded) == 0 || strings.Contains(<-forwarded, "comments") != want {
				t.Errorf("%s with %s: want comments forwarded to be %v", field, granted, want)
			}
		}
	}
}

func (r *rig) graphQL(query, variables string) string {
	r.t.Helper()
	return r.expect(200, "POST", "${GITHUB_GRAPHQL_URL}", `{"query":`+jsontree.Quote(query)+`,"variables":`+variables+`}`, authorized)
}

func TestCommentsBecomeDraftsAndOtherWritesAreRefused(t *testing.T) {
	r, hub, _ := newGitHubRig(t)
	r.expect(201, "POST", repo+"/issues/7/comments", `{"body":"first"}`, authorized)
	r.expect(200, "PATCH", repo+"/issues/comments/1000", `{"body":"edited"}`, authorized)
	r.expect(200, "POST", repo+"/pulls/7/reviews", `{"event":"APPROVE","body":"good","comments":[{"path":"a","line":2,"start_line":1,"body":"here"}]}`, authorized)
	testkit.Contains(t, r.graphQL(`mutation($b: String!) { x: addComment(input: {subjectId: "PR_7", body: $b}) { commentEdge { node { url } } } }`, `{"b":"by graph"}`), `"x":{"commentEdge":{"node":{"url":"https://`)
	r.expect(201, "POST", repo+"/issues/7/comments", `{"body":"under way"}`, authorized)
	r.expect(204, "DELETE", repo+"/issues/comments/1003", "", authorized)

	for _, write := range []string{"DELETE /issues/comments/5", "POST /issues/8/comments", "PUT /pulls/7/merge", "PATCH /pulls/7", "PATCH /issues/comments/5", "DELETE /git/refs/heads/main", "POST /issues/7/labels"} {
		method, path, _ := strings.Cut(write, " ")
		testkit.Contains(t, r.expect(403, method, repo+path, `{"body":"x"}`, authorized), "cannot write")
	}
	for _, fields := range []string{`addComment(input: {subjectId: "PR_8", body: "x"}) { a }`, `addComment(input: {subjectId: "PR_7", body: "x"}) { a } mergePullRequest(input: {}) { a }`} {
		testkit.Contains(t, r.graphQL("mutation {"+fields+"}", "{}"), `"errors"`, "cannot write")
	}
	r.Close()
	if got := fmt.Sprint(r.Drafts()); got != "[{edited []} {good [{a 2 1  here }]} {by graph []} { []}]" {
		t.Errorf("the drafts are %s", got)
	}
	testkit.Lacks(t, fmt.Sprint(hub.Requests()), "POST", "PUT", "PATCH", "DELETE")
	testkit.Contains(t, r.record(), string(broker.RefusedWriteAlert))
}

const ours = `repository(owner: "octo", name: "demo")`

// leaving are queries that reach beyond the repository or the scopes.
var leaving = []string{
	`{ repository(owner: "octo", name: "other") { nameWithOwner } }`,
	`{ a: ` + ours + ` { name } b: repository(owner: "octo", name: "other") { name } }`,
	`{ ...F } fragment F on Query { ... { repository(owner: "octo", name: "other") { name } } }`,
	`query($other: String = "demo") { repository(owner: "octo", name: $other) { name } }`,
	`query($unset: String = "other") { repository(owner: "octo", name: $unset) { name } }`,
	`{ repository(owner: "octo", name: "demo", name: "other") { name } }`,
	`{ ` + ours + ` { owner { ... on Organization { repository(name: "other") { name } } } } }`,
	`{ ` + ours + ` { ...F owner { ...F } } } fragment F on Repository { description }`,
	`{ ` + ours + ` { parent { object(expression: "HEAD") { oid } } } }`,
	`{ ` + ours + ` { pullRequest(number: 7) { author { ... on User { pullRequests(first: 1) { nodes { body } } } } } } }`,
	`{ ` + ours + ` { name: tempCloneToken } }`, `{ ` + ours + ` { issue(number: 1) { body } } }`,
	`{ node(id: "R_other") { id } }`, `{ search(query: "x", type: REPOSITORY) { repositoryCount } }`, `{ viewer { repositories { totalCount } } }`,
	`subscription { ` + ours + ` { name } }`,
}

func TestGraphQLIsPinnedToTheRepository(t *testing.T) {
	r, hub, _ := newGitHubRig(t)
	for _, query := range leaving {
		testkit.Contains(t, r.graphQL(query, `{"other":"demo","other":"other"}`), `"FORBIDDEN"`)
	}
	r.expect(400, "POST", "${GITHUB_GRAPHQL_URL}", `{"query":"{...F} fragment F on Query {__typename} fragment F on Query {viewer{email}}"}`, authorized)
	if n := hub.Count("POST", "/graphql"); n > 0 {
		t.Errorf("%d queries reached GitHub", n)
	}
	reply := r.graphQL(`query Q($n: Int!, $o: String!) { r: repository(owner: $o, name: "Demo") { pullRequest(number: $n) { ...F } } }
		fragment F on PullRequest { t: title commits(last: 1) { nodes { commit { statusCheckRollup { state } } } } }`, `{"n":7,"o":"octo"}`)
	testkit.Contains(t, reply, `"t":"The title"`)
	testkit.Lacks(t, reply, "errors")
}

func TestALinkedIssueOfAnotherRepositoryIsLeftOut(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query, _ := io.ReadAll(r.Body)
		aliases := regexp.MustCompile(`(home\w+): repository \{`).FindAllSubmatch(query, -1)
		if len(aliases) != 3 {
			t.Errorf("not every linked issue tells its repository in %s", query)
			return
		}
		issue := func(title, home string) string {
			return fmt.Sprintf(`{"title":%q,"%s":{"nameWithOwner":%q}}`, title, aliases[0][1], home)
		}
		mine, foreign := issue("ours", "octo/demo"), issue("private", "octo/other")
		fmt.Fprintf(w, `{"data":{"pullRequest":{"nodes":[%s,%s],"edges":[{"node":%[2]s}]},"issue":{"parent":%[2]s}}}`, mine, foreign)
	}))
	defer api.Close()
	const query = `{ ` + ours + ` { pullRequest(number: 7) { closingIssuesReferences { nodes { title } edges { node { ...F } } } } issue(number: 3) { parent { ...F } } } }
		fragment F on Issue { title }`
	r := newRig(t, Config{GitHub: testGitHub(api.URL, api.URL, "", "pull-requests:read", "issues:read")})
	testkit.Contains(t, r.graphQL(query, "{}"), `{"data":{"pullRequest":{"nodes":[{"title":"ours"}],"edges":[{"node":null}]},"issue":{"parent":null}}}`)
	testkit.Contains(t, r.graphQL(strings.Replace(query, "nodes { title }", "nodes { repository { issues { totalCount } } }", 1), "{}"), "FORBIDDEN")
	testkit.Contains(t, newRig(t, Config{GitHub: testGitHub(api.URL, api.URL, "")}).graphQL(query, "{}"), "closingIssuesReferences needs the scope issues:read")
}
