package gitea

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
	"github.com/fumehood/fumehood/scopes"
)

// What needs a server is tested against the real one, in e2e/forges.

func TestWhenARunIsOnGitea(t *testing.T) {
	for _, c := range []struct {
		setting, variable, api string
		want                   bool
	}{
		{"", "GITEA_ACTIONS", "https://forge.example", true},
		{"", "FORGEJO_ACTIONS", "https://forge.example", true},
		{"", "", "https://forge.example/api/v1", true},
		{"gitea", "", "https://forge.example", true},
		{"", "", "https://github.example/api/v3", false},
		{"github", "GITEA_ACTIONS", "https://forge.example/api/v1", false},
	} {
		env := map[string]string{c.variable: "true", "GITHUB_API_URL": c.api}
		f, err := Connect(forge.Config{Name: c.setting, Run: actions.Context{Repository: "octo/demo", APIURL: c.api}, Getenv: func(name string) string { return env[name] }})
		if err != nil || (f != nil) != c.want {
			t.Errorf("%+v: %v, %v", c, f, err)
		}
	}
}

func TestWhichVersionsAreTooOld(t *testing.T) {
	for version, want := range map[string]bool{"1.21.11": true, "v1.9.0": true, "1.22.0": false, "1.25.5+dev-1": false, "11.0.1+gitea-1.22.0": false, "7.0.0+gitea-1.21.0": true, "development": false} {
		if isTooOld(version) != want {
			t.Errorf("%s: want %v", version, want)
		}
	}
}

func granted(t testing.TB, list ...string) scopes.Set {
	set, err := scopes.Parse(list...)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

var target = scopes.Target{Repository: "octo/demo", PullRequest: 7}

func TestAScopeAllowsItsOwnReads(t *testing.T) {
	for path, want := range map[string]bool{
		"/pulls/7.diff": true, "/issues/7/comments": true, "/labels": true, "": true,
		"/issues/70/comments": false, "/issues/8": false, "/raw/a.txt": false, "/issues/7/timeline": false, "/hooks": false,
	} {
		if _, err := judge(granted(t, "pull-requests:read"), target, "/repos/octo/demo"+path); (err == nil) != want {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func FuzzJudge(f *testing.F) {
	for _, path := range []string{"/repos/octo/demo/raw/a/b", "/repos/OCTO/demo/raw/../../../x/y", "/repos/octo/demo/compare/a...x:b", "/repos/octo/demo/raw/%2e%2e/x"} {
		f.Add(path)
	}
	all := granted(f, "contents:read", "issues:read", "pull-requests:read", "actions:read")
	f.Fuzz(func(t *testing.T, unsafePath string) {
		path, err := judge(all, target, unsafePath)
		if err == nil && path != "/version" && (!strings.HasPrefix(path+"/", "/repos/octo/demo/") || strings.Contains(path+"/", "/../")) {
			t.Errorf("%q passes as %q", unsafePath, path)
		}
	})
}

func FuzzEvent(f *testing.F) {
	f.Add("pull_request_target", fmt.Sprintf(`{"pull_request":{"number":7,"head":{"sha":%q,"repo":null},"base":{"sha":%[1]q}}}`, strings.Repeat("a", 40)))
	f.Add("issue_comment", `{"issue":{"number":7,"pull_request":{}},"comment":{"body":"/review"}}`)
	f.Fuzz(func(t *testing.T, name, payload string) {
		c := &client{Config: forge.Config{Run: actions.Context{EventName: name}, Event: func() ([]byte, error) { return []byte(payload), nil }}}
		e, err := rest.Event[event](c.Event)()
		if err != nil {
			return
		}
		number, err := c.number(e, 0)
		if _, skipped := errors.AsType[*forge.Skip](err); number != 0 && (skipped || !e.isAbout(number)) {
			t.Errorf("the number is %d, %v", number, err)
		}
	})
}
