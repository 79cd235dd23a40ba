//go:build forges

package forges

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

var soakRuns = flag.Int("soak", 3, "how many runs TestSoak makes")

// TestSoak spoils one request of each run. Whichever that is, the next run leaves
// one comment and one thread.
func TestSoak(t *testing.T) {
	const review = writeReview + `; echo '[{"path":"a.txt","line":1,"body":"Why two?"}]' >"$FUMEHOOD_OUTBOX/findings.json"`
	r, token, random := server.NewRepository(t, maintainer+"/soak-", map[string]string{"a.txt": "one\n"}), botToken(t), rand.New(rand.NewPCG(1, 1))
	defer server.SetHook(nil)
	for n := range *soakRuns {
		p := r.Open(maintainer, map[string]string{"a.txt": "two\n"}, object{"branch": fmt.Sprint("change-", n)})
		cmd := testkit.Call{Env: byHand(p, token), Args: slices.Concat([]string{"run"}, named(p, "--check", "AI review"), []string{"--", "bash", "-ec", review})}.Command(t)
		var process atomic.Pointer[os.Process]
		var left atomic.Int64
		fault, spoilt := []string{"refused", "reply lost", "killed"}[n%3], 1+random.Int64N(24)
		left.Store(spoilt)
		server.SetHook(func(w http.ResponseWriter, r *http.Request, gitea http.Handler) {
			switch {
			case !strings.HasPrefix(r.URL.Path, "/api/") || left.Add(-1) != 0:
				gitea.ServeHTTP(w, r)
			case fault == "refused":
				http.Error(w, "no route for "+token, http.StatusBadGateway)
			default:
				if gitea.ServeHTTP(httptest.NewRecorder(), r); fault == "killed" {
					_ = process.Load().Kill()
				}
				panic(http.ErrAbortHandler)
			}
		})
		var log strings.Builder
		cmd.Stdout, cmd.Stderr = &log, &log
		check(t, cmd.Start())
		process.Store(cmd.Process)
		err := cmd.Wait()
		server.SetHook(nil)
		if testkit.Lacks(t, log.String(), token); err != nil && fault != "killed" {
			t.Errorf("request %d, %s: %v\n%s", spoilt, fault, err, &log)
		}
		run(t, 0, byHand(p, token), review, named(p)...)
		if len(p.Comments()) != 1 || len(p.Inline()) != 1 {
			t.Errorf("request %d, %s: the comments are %+v and %+v", spoilt, fault, p.Comments(), p.Inline())
		}
	}
}
