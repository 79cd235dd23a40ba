//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestApproveThenPublish(t *testing.T) {
	secret := testkit.Secret()
	h := newHosted(t, false, nil, nil)
	h.extra = []string{"DEPLOY_TOKEN=" + secret}
	h.run(0, says("Held back.")+finds(`[{"path":"main.txt","line":12,"body":"Inside."}]`), "--publish", "none")
	h.expectNoReview()
	testkit.Contains(t, h.summary(), "Held back.")
	publish := func(event fakegithub.Event, status int) testkit.Result {
		t.Helper()
		return testkit.Call{Args: []string{"publish", h.out}, Env: h.on(event).env}.Expect(t, status)
	}
	testkit.Contains(t, publish(h.hub.OpenPull(fakegithub.PullSpec{}).Event("pull_request"), 125).Stderr, "not of a run on")
	testkit.WriteFiles(t, h.out, map[string]string{"review.md": secret})
	publish(h.pull.Event("pull_request"), 123)
	h.expectNoReview()

	testkit.WriteFiles(t, h.out, map[string]string{"review.md": "Edited ![x](https://example.com/x.png) @someone"})
	publish(h.pull.Event("pull_request"), 0)
	testkit.Contains(t, h.pull.OnlyComment().Body, "Edited", "`@someone`", h.report().Digest[:20])
	testkit.Lacks(t, h.pull.OnlyComment().Body, "![x](")
	testkit.Contains(t, h.pull.Reviews()[0].Comments[0].Body, "Inside.")
}

func TestASavedResultIsOnlyAClaim(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.run(0, says("Fine."), "--publish", "none")
	report, r := testkit.ReadFile(t, h.out, "report.json"), h.report()
	publish := func(status int, old, claim string) string {
		t.Helper()
		testkit.WriteFiles(t, h.out, map[string]string{"report.json": strings.Replace(report, fmt.Sprintf("%q", old), fmt.Sprintf("%q", claim), 1)})
		return testkit.Call{Args: []string{"publish", h.out}, Env: h.again().env}.Expect(t, status).Stderr
	}
	testkit.Contains(t, publish(123, "reviewed", "blocked"), "was blocked")
	testkit.Contains(t, publish(125, "reviewed", "failed"), "did not finish")
	testkit.Contains(t, publish(125, r.Isolation, "@everyone"), "not a tier's name")
	testkit.Contains(t, publish(125, r.Digest, "sha256:`@everyone "+strings.Repeat("x", 60)), "not of the form")
	h.expectNoReview()
	publish(0, "", "")
}
