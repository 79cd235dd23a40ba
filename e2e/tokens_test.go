//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func expectRevoked(t *testing.T, minted []fakegithub.Minted, atLeast int) {
	t.Helper()
	if len(minted) < atLeast || slices.ContainsFunc(minted, func(m fakegithub.Minted) bool { return !m.Revoked }) {
		t.Errorf("not all revoked: %+v", minted)
	}
}

func TestAnAppsTokensAreNarrowAndRevoked(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	app := h.hub.InstallApp(fakegithub.Permissions{"contents": "write", "pull_requests": "write", "issues": "write"})
	h.extra = append(app.Env(), "GITHUB_TOKEN=")
	cmd, rest := started(t, h.again().call("echo ready; sleep 600", "--scope", "issues:read"))
	if got := fmt.Sprint(app.Minted()); strings.Contains(got, "write") || !strings.Contains(got, "map[issues:read metadata:read]") {
		t.Errorf("while the agent runs, there are %s", got)
	}
	_ = cmd.Process.Signal(syscall.SIGINT)
	rest()
	expectRevoked(t, app.Minted(), 1)

	result := h.again().run(0, says("By the App."))
	if comment := h.pull.OnlyComment(); comment.Author != fakegithub.AppBot {
		t.Errorf("the comment is by %s", comment.Author)
	}
	expectRevoked(t, app.Minted(), 1)

	// A token that GitHub echoes in an error goes no further.
	h.hub.Inject(fakegithub.Fault{Method: "PATCH", Times: -1, Effect: func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Error(w, `{"message":"bad `+r.Header.Get("Authorization")+`"}`, http.StatusBadRequest)
	}})
	failure := h.again().run(125, says("Not posted."))
	testkit.Contains(t, testkit.ReadFile(t, h.out, "review.md"), "Not posted.")
	for _, m := range app.Minted() {
		testkit.Lacks(t, result.Output()+failure.Output()+h.summary()+testkit.ReadTree(t, h.out), m.Token)
	}
	testkit.Contains(t, h.again().run(125, "echo it ran", "--scope", "actions:read").Stderr, "actions")
	expectRevoked(t, app.Minted(), 1)
}

func TestTheTokenFollowsNoRedirectToAnotherHost(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	var asked atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	defer elsewhere.Close()

	h.hub.Inject(fakegithub.Fault{Path: "/comments", Effect: fakegithub.RedirectTo(http.StatusTemporaryRedirect, elsewhere.URL)})
	testkit.Contains(t, h.run(125, says("Fine.")).Stderr, "redirected to another host")

	h.dir = t.TempDir()
	h.hub.Inject(fakegithub.Fault{Path: "/info/refs", Times: -1, Effect: fakegithub.RedirectTo(http.StatusFound, elsewhere.URL+"/x.git/info/refs?service=git-upload-pack")})
	testkit.Contains(t, h.again().run(125, "true").Stderr, "a redirect is not followed")
	if asked.Load() > 0 {
		t.Errorf("the other host got %d requests", asked.Load())
	}
}
