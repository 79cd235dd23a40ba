//go:build forges

package forges

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/realgitea"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestEachFailureNamesItsRemedy(t *testing.T) {
	t.Parallel()
	p, token := open(t, maintainer), botToken(t)
	gone := httptest.NewServer(nil)
	gone.Close()
	old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"version":"1.19.4"}`) }))
	t.Cleanup(old.Close)
	for remedy, variable := range map[string]string{
		"check that Gitea is up":           "GITHUB_SERVER_URL=" + gone.URL,
		"needs 1.22 or later; upgrade it":  "GITHUB_SERVER_URL=" + old.URL,
		"set GITHUB_SERVER_URL":            "GITHUB_SERVER_URL=",
		"missing, wrong or expired":        "GITEA_TOKEN=" + testkit.Secret(),
		"write:issue and write:repository": "GITEA_TOKEN=" + server.Token(t, realgitea.Bot, "read:user", "read:issue", "read:repository"),
	} {
		result := run(t, 125, append(byHand(p, token), variable), writeReview, named(p)...)
		testkit.Contains(t, result.Stderr, remedy)
		testkit.Lacks(t, result.Output(), token)
	}
	if len(p.Comments()) > 0 {
		t.Errorf("posted %+v", p.Comments())
	}
	run(t, 0, byHand(p, token), writeReview, named(p)...)
	testkit.Contains(t, fmt.Sprint(p.Comments()), "It says two.")
}
