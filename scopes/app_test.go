package scopes_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/scopes"
)

func TestTokensAreRenewedCheckedAndRevoked(t *testing.T) {
	hub := fakegithub.New(t, testkit.Repo(t, nil))
	installed := hub.InstallApp(fakegithub.Permissions{"contents": "write"})
	installed.Lifetime = 2 * time.Second
	app, err := scopes.NewApp(scopes.AppConfig{ID: installed.ID, PrivateKey: []byte(strings.ReplaceAll(installed.PrivateKey, "\n", `\n`)), APIURL: hub.APIURL})
	if err != nil {
		t.Fatal(err)
	}
	source, err := app.TokenSource(fakegithub.Repository, scopes.Set{})
	if err != nil {
		t.Fatal(err)
	}
	first, _ := source.Token(t.Context())
	time.Sleep(installed.Lifetime / 2)
	if second, err := source.Token(t.Context()); err != nil || first == "" || second == first {
		t.Errorf("the token was not renewed: %v", err)
	}

	time.Sleep(installed.Lifetime / 2)
	hub.Inject(fakegithub.Fault{Path: "/access_tokens", Effect: func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token":%q,"expires_at":"2999-01-01T00:00:00Z","permissions":{"contents":"write","metadata":"read"},"repository_selection":"selected","repositories":[{"full_name":"octo/demo"}]}`, hub.Token)
	}})
	if _, err := source.Token(t.Context()); err == nil {
		t.Error("a token with more than was asked for was accepted")
	}
	if err := app.Revoke(t.Context()); err != nil || hub.Count("DELETE", "/installation/token") != 3 {
		t.Errorf("%d tokens were revoked: %v", hub.Count("DELETE", "/installation/token"), err)
	}
}

func TestTheAppsAssertionFollowsNoRedirectElsewhere(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was asked") }))
	defer elsewhere.Close()
	hub := fakegithub.New(t, testkit.Repo(t, nil))
	installed := hub.InstallApp(fakegithub.Permissions{})
	app, err := scopes.NewApp(scopes.AppConfig{ID: installed.ID, PrivateKey: []byte(installed.PrivateKey), APIURL: hub.APIURL})
	if err != nil {
		t.Fatal(err)
	}
	source, _ := app.TokenSource(fakegithub.Repository, scopes.Set{})
	hub.Inject(fakegithub.Fault{Effect: fakegithub.RedirectTo(http.StatusFound, elsewhere.URL)}, fakegithub.Fault{Effect: fakegithub.Redirect(http.StatusFound)})
	_, err = source.Token(t.Context())
	testkit.Contains(t, fmt.Sprint(err), "302")
	if _, err := source.Token(t.Context()); err != nil {
		t.Errorf("after a redirect within the API: %v", err)
	}
}

func ExampleSet_Judge() {
	set, _ := scopes.Parse("pull-requests:read")
	target := scopes.Target{Repository: "octo/demo"}
	for _, path := range []string{"/repos/octo/demo/pulls/7", "/repos/octo/other/pulls/7"} {
		normal, err := set.Judge(target, "GET", path)
		fmt.Printf("%q %v\n", normal, err)
	}
	// Output:
	// "/repos/octo/demo/pulls/7" <nil>
	// "" only the repository under review can be reached: paths must begin with /repos/octo/demo
}
