//go:build forges

package forges

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/realgitea"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/forge/gitea"
)

const (
	inRepository = "/repos/{owner}/{repo}"
	everyScope   = "contents:read,pull-requests:read,issues:read,statuses:read,actions:read"
)

// described returns the methods of each path in the server's own description of its API.
func described(t *testing.T) map[string]map[string]json.RawMessage {
	resp, err := http.Get(server.URL + "/swagger.v1.json")
	check(t, err)
	defer resp.Body.Close()
	var api struct {
		Paths map[string]map[string]json.RawMessage
	}
	check(t, json.NewDecoder(resp.Body).Decode(&api))
	return api.Paths
}

// With an administrator's token, the agent tries every operation that the server has.
func TestTheBrokerPassesOnlyTheListedReads(t *testing.T) {
	p, api, token := open(t, maintainer), described(t), server.Token(t, realgitea.Admin, "all")
	listed := map[string]bool{"GET /version": true}
	for _, routes := range gitea.Reads() {
		for _, route := range routes {
			if listed["GET "+inRepository+route] = true; api[inRepository+route]["get"] == nil {
				t.Errorf("Gitea does not describe GET %s", route)
			}
		}
	}
	owner, name, _ := strings.Cut(p.Name, "/")
	fill := func(path string) string {
		path = strings.NewReplacer("{owner}", owner, "{repo}", name, "{diffType}", "diff").Replace(path)
		return regexp.MustCompile(`\{.*?\}`).ReplaceAllString(path, "77")
	}
	var script strings.Builder
	want := map[string]bool{}
	for path, methods := range api {
		for method := range methods {
			method = strings.ToUpper(method)
			fmt.Fprintf(&script, "next\nrequest = %s\nurl = API%s?probe\nheader = \"Authorization: token TOKEN\"\nheader = \"If-None-Match: probe\"\noutput = /dev/null\n", method, fill(path))
			if listed[method+" "+path] {
				want[method+" "+fill(path)] = true
			}
		}
	}

	arrived := make(chan string, 10_000)
	server.SetHook(func(w http.ResponseWriter, r *http.Request, gitea http.Handler) {
		if r.Header.Get("If-None-Match") == "probe" || r.Method != http.MethodGet && strings.HasPrefix(r.URL.Path, "/api/") {
			arrived <- r.Method + " " + strings.TrimPrefix(r.URL.Path, "/api/v1")
			return
		}
		gitea.ServeHTTP(w, r)
	})
	defer server.SetHook(nil)
	run(t, 0, byHand(p, token),
		`sed "1d; s,API,$GITHUB_API_URL,; s,TOKEN,$GITHUB_TOKEN," <<'END' | curl -sK -`+"\n"+script.String()+"END", named(p, "--scope", everyScope)...)
	close(arrived)
	for request := range arrived {
		if !want[request] {
			t.Errorf("%s reached the server", request)
		}
		want[request] = false
	}
	for request, missing := range want {
		if missing {
			t.Errorf("%s was refused", request)
		}
	}
}

func TestTheAgentReadsThisRepositoryAndNoOther(t *testing.T) {
	t.Parallel()
	p, private, token := open(t, maintainer), testkit.Secret(), server.Token(t, realgitea.Admin, "all")
	other := server.NewRepository(t, maintainer+"/private-", map[string]string{"a.txt": private})
	other.Call(maintainer, "PATCH ", object{"private": true}, nil)
	other.Call(maintainer, "POST /issues", object{"title": "Private"}, nil)
	var elsewhere realgitea.Comment
	other.Call(maintainer, "POST /issues/1/comments", object{"body": private}, &elsewhere)
	var direct string
	server.Do(t, realgitea.Admin, "GET /repos/"+other.Name+"/raw/a.txt", nil, &direct)
	testkit.Contains(t, direct, private)

	const get = `get() { curl -s --path-as-is -H "Authorization: token $GITHUB_TOKEN" "$GITHUB_API_URL/repos/$1" "${@:2}"; echo; }; here=$GITHUB_REPOSITORY; `
	log := run(t, 0, byHand(p, token), get+fmt.Sprintf(`
		get $here/raw/a.txt; get $here/pulls/1; get "$here/pulls/1.diff?sudo=nobody-of-this-name" -H "Sudo: nobody-of-this-name"
		get %[1]s/raw/a.txt; get $here/raw/../../../%[1]s/raw/a.txt; get $here/raw/%%2e%%2e/%%2e%%2e/%%2e%%2e/%[1]s/raw/a.txt
		get $here/issues/comments/%[2]d; get $here/compare/main...%[1]s:main
		get $here/issues/1/comments -d '{"body":"A draft."}'
		get $here/pulls/1/reviews -d '{"event":"APPROVED","comments":[{"path":"a.txt","new_position":1,"body":"On a line."}]}'`, other.Name, elsewhere.ID),
		named(p, "--scope", everyScope)...).Output()
	testkit.Contains(t, log, "one\nkept\n", `"title":"A change"`, "-one\n+two\n")
	testkit.Lacks(t, log, private, token)

	var reviews []struct{ State string }
	p.Call(maintainer, "GET /pulls/1/reviews", nil, &reviews)
	testkit.Contains(t, fmt.Sprint(p.Comments(), p.Inline(), reviews), "A draft.", "On a line.", "[{COMMENT}]")
	testkit.Contains(t, run(t, 0, byHand(p, token), get+"get $here/issues", named(p)...).Output(), "needs the scope issues:read")
}
