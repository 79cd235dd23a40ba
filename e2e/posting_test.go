//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestAReviewThatCannotBePostedIsShownAndFails(t *testing.T) {
	t.Parallel()
	for name, effect := range map[string]fakegithub.Effect{
		"rate limit":                   fakegithub.SecondaryLimit(429, 3600),
		"502":                          fakegithub.Status(502, "Bad Gateway"),
		"SAML":                         fakegithub.Status(403, "Resource protected by organization SAML enforcement."),
		"locked":                       fakegithub.Status(403, "Unable to create comment because issue is locked."),
		"GitHub did not answer within": fakegithub.Slow(time.Hour),
	} {
		t.Run(strings.Fields(name)[0], func(t *testing.T) {
			h := newHosted(t, true, nil, nil) // even a fork's run expects none of these
			fault := fakegithub.Fault{Method: "POST", Path: "/comments", Times: -1, Effect: effect}
			if strings.HasPrefix(name, "GitHub") {
				fault.Method, fault.After = "", 2 // the memory is read first
			}
			h.hub.Inject(fault)
			result := h.run(125, says("Not lost."))
			testkit.Contains(t, result.Stdout, "Not lost.")
			testkit.Contains(t, h.summary(), "Not lost.", name)
			h.expectOutcome("error")
			if tries := h.hub.Count("GET", "/comments"); fault.Method == "" && tries != 2+2 {
				t.Errorf("a GitHub that hangs was asked %d times, want 2", tries-2)
			}
		})
	}
}

func TestOnlyAForkOrDependabotExpectsAReadOnlyToken(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.extra = []string{"GITHUB_TOKEN=" + h.hub.NewToken(fakegithub.Actions(fakegithub.ReadOnly()))}
	testkit.Contains(t, h.again().run(125, says("Not lost.")).Output(), "Not lost.", "grant pull-requests: write")
	h.on(h.pull.EventBy("pull_request", "", "dependabot[bot]")).run(0, says("Not lost."))
	h.expectOutcome("reviewed")
}

func (h *hosted) publishSaved(status int, flags ...string) testkit.Result {
	h.t.Helper()
	return testkit.Call{Args: append([]string{"publish", h.out}, flags...), Env: h.again().env}.Expect(h.t, status)
}

func TestOnlyWhatWasShownIsPublished(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	const padding = `yes 'All of this is fine, and here is one more line that says so at some length.' | head -c 950000 >$FUMEHOOD_OUTBOX/review.md; `
	h.run(0, padding+finds(`[{"path":"main.txt","line":12,"body":"Unseen."}]`), "--publish", "none")
	testkit.Lacks(t, h.summary(), "Unseen.")
	testkit.Contains(t, h.summary(), "will not be published")
	h.publishSaved(0)
	testkit.Lacks(t, fmt.Sprint(h.pull.Reviews())+h.pull.OnlyComment().Body, "Unseen.")

	h.again()
	testkit.WriteFiles(t, "/", map[string]string{h.step.SummaryFile: strings.Repeat("x", 1<<20)})
	h.run(0, says("Unseen."), "--publish", "none")
	testkit.Contains(t, h.publishSaved(125).Stderr, "nobody can have approved it")
}

func TestPublishChecksTheRecordAndTheHead(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	refused := func(file, old, claim, want string) {
		t.Helper()
		content := testkit.ReadFile(t, h.out, file)
		testkit.WriteFiles(t, h.out, map[string]string{file: strings.Replace(content, old, claim, 1)})
		testkit.Contains(t, h.publishSaved(125).Stderr, want)
		testkit.WriteFiles(t, h.out, map[string]string{file: content})
		h.expectNoReview()
	}
	h.run(3, says("Half done.")+"exit 3", "--publish", "none")
	refused("report.json", `"failed"`, `"reviewed"`, "the report was edited")
	h.again().run(0, says("Fine.")+finds(`[{"path":"main.txt","line":12,"body":"Inside."}]`), "--publish", "none")
	refused("report.json", `"reviewed"`, `"Blocked"`, "no outcome that this release knows")
	refused("report.json", `"head": "`+h.pull.Head, `"head": "`, "not a commit id")
	refused("audit.jsonl", "bash", "dash", "record is not intact")

	h.push(map[string]string{"other.txt": "x"})
	testkit.Contains(t, h.publishSaved(0).Stderr, "head has moved")
	testkit.Contains(t, h.pull.OnlyComment().Body, "Outdated", "Inside.")
	if n := len(h.pull.Reviews()); n > 0 {
		t.Errorf("%d reviews on the lines of another commit", n)
	}
}

func TestAFailedAuditWriteStopsTheRun(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	const script = `for i in $(seq 200); do /bin/true $(seq 2000); done; echo went on; `
	cmd := h.call(script + says("Unrecorded.")).Command(t)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 2000 && exec "$@"`, "sh"}, cmd.Args...)
	out, _ := cmd.CombinedOutput()
	testkit.Contains(t, string(out), "writing the audit log")
	testkit.Lacks(t, string(out), "went on")
	h.expectOutcome("error")
	h.expectNoReview()
	testkit.Contains(t, h.again().run(0, script).Stdout, "went on")
}
