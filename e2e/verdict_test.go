//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const mustNotRun = "exit 99"

// rebase moves the pull request onto a main that has gained lines above the change.
func (h *hosted) rebase() *hosted {
	testkit.Git(h.t, h.repo, "checkout", "-q", "main")
	testkit.Commit(h.t, h.repo, map[string]string{"main.txt": "from main\n" + testkit.ReadFile(h.t, h.repo, "main.txt")})
	testkit.Git(h.t, h.repo, "rebase", "-q", "main", "change")
	h.pull.Push("change")
	h.dir = h.pull.Checkout()
	return h.again()
}

func TestAnUnchangedPullRequestKeepsItsVerdict(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	flags := []string{"--skip", "unchanged", "--fail-on", "high"}
	h.run(statusGate, reports(finding(13, "critical", "A hole.")), flags...)
	h.again().run(statusGate, mustNotRun, flags...)
	h.expectOutcome("skipped")
	h.rebase().run(statusGate, mustNotRun, flags...)
	testkit.Lacks(t, h.pull.OnlyComment().Body, "Outdated")
	h.pull.Resolve(h.expectThreads(1)[0], fakegithub.Maintainer)
	h.again().run(0, mustNotRun, flags...)

	// What a writer asks for is reviewed, and so is a change, and what follows a failure.
	h.on(h.pull.EventBy("issue_comment", "", fakegithub.Maintainer)).run(0, reports(), flags...)
	h.expectOutcome("published")
	h.edit("line 50\n", "new\n").run(3, `grep -x '+new' $FUMEHOOD_CONTEXT/since.diff && ! grep changed $FUMEHOOD_CONTEXT/since.diff && exit 3`, flags...)
	h.edit("new\n", "line 50\n").run(3, "exit 3", flags...)
}

func TestADraftKeepsItsVerdict(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	flags := []string{"--skip", "draft", "--fail-on", "high"}
	run := func(draft bool, status int, script string, flags ...string) {
		t.Helper()
		h.pull.Draft = draft
		h.again().run(status, script, flags...)
	}
	run(true, 0, mustNotRun, "--skip", "draft")
	h.expectOutcome("skipped")
	run(true, statusGate, mustNotRun, flags...) // there is no verdict yet
	run(false, 0, reports(finding(12, "low", "Small.")), flags...)
	run(true, 0, mustNotRun, flags...)
	run(false, 3, "exit 3", flags...)
	run(true, statusGate, mustNotRun, flags...)
	run(false, statusGate, reports(finding(90, "high", "Outside the diff.")), flags...)
	h.edit("line 50\n", "new\n")
	run(true, statusGate, mustNotRun, flags...)
	testkit.Contains(t, h.pull.OnlyComment().Body, "Outdated")
	run(false, statusGate, reports(), flags...)
}

func TestTheCheckHasTheVerdict(t *testing.T) {
	h := newHosted(t, true, nil, nil)
	flags := []string{"--check", "AI review", "--fail-on", "high"}
	asked := func() *hosted { return h.on(h.pull.EventBy("issue_comment", "", fakegithub.Maintainer)) }
	seen := 0
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, run := range h.hub.CheckRuns()[seen:] {
			got, seen = append(got, run.Name, run.Commit, run.Conclusion), seen+1
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("the new checks are %q, want %q", got, want)
		}
	}
	testkit.Contains(t, asked().run(125, reports(), flags...).Stderr, "checks: write")
	h.grant("checks")
	asked().run(0, reports(), flags...)
	expect("AI review", h.pull.Head, "success")
	h.on(h.pull.Event("issue_comment")).run(0, mustNotRun, flags...) // an outsider's comment changes nothing
	expect()

	// A head that nobody has approved does not inherit the verdict.
	h.edit("line 50\n", "new\n").on(h.pull.Event("pull_request_target")).run(statusGate, mustNotRun, flags...)
	expect()
	asked().run(3, "exit 3", flags...)
	expect("AI review", h.pull.Head, "failure")
	asked().run(statusGate, reports(finding(13, "high", "A hole.")), flags...)
	expect("AI review", h.pull.Head, "failure")
	h.on(h.pull.Event("merge_group")).run(statusGate, reports(), flags...)
	expect("AI review", h.pull.Merge, "failure")
}

func TestASavedReviewIsPublishedWithMemoryAndCheck(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	app := h.hub.InstallApp(fakegithub.Permissions{"contents": "read", "pull_requests": "write", "checks": "write"})
	h.extra = append(app.Env(), "GITHUB_TOKEN=")
	flags := []string{"--check", "AI review", "--fail-on", "high", "--comment-key", "both jobs"}
	h.again().run(0, reports(finding(13, "high", "A hole.")), "--publish", "none", "--comment-key", "both jobs")
	h.publishSaved(statusGate, flags...)
	id := h.earlier("--comment-key", "both jobs")[0].ID
	h.edit("changed\n", "mended\n").run(0, reportsFixed(id), "--publish", "none", "--comment-key", "both jobs")
	h.publishSaved(0, flags...)
	testkit.Contains(t, h.expectThreads(1)[0].Body, "**Fixed**")
	if runs := h.hub.CheckRuns(); len(runs) != 2 || runs[0].Conclusion != "failure" || runs[1].Conclusion != "success" {
		t.Errorf("the checks are %+v", runs)
	}
	expectRevoked(t, app.Minted(), 3)
}

func TestAnotherBaseIsAnotherChange(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.run(0, reports(), "--skip", "unchanged")
	testkit.Git(t, h.repo, "branch", "release", "main")
	h.hub.Sync()
	retargeted := h.pull.Event("pull_request")
	retargeted.Payload = bytes.Replace(retargeted.Payload, []byte(`"ref":"main"`), []byte(`"ref":"release"`), 1)
	h.on(retargeted).run(3, "exit 3", "--skip", "unchanged")
}
