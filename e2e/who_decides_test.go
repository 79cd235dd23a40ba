//go:build linux

package e2e

import (
	"bytes"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestALabelCountsOnlyFromSomeoneWithWriteAccess(t *testing.T) {
	h := newHosted(t, true, nil, nil)
	h.hub.SetRole("triager", "triage")
	events := func(labeller string) []fakegithub.Event {
		h.pull.Unlabel(labeller, "fumehood")
		h.pull.Label(labeller, "fumehood")
		return []fakegithub.Event{
			h.pull.EventBy("pull_request_target", "labeled", labeller), h.pull.Event("pull_request_target"),
			h.pull.EventBy("workflow_run", "", labeller), h.pull.Event("issue_comment"),
		}
	}
	testkit.Contains(t, h.on(h.pull.EventBy("workflow_run", "", fakegithub.Maintainer)).run(0, "exit 1").Stderr, "needs the label")
	for _, event := range events("triager") {
		testkit.Contains(t, h.on(event).run(0, "exit 1").Stderr, "only if someone with write access added it")
	}
	for _, event := range events(fakegithub.Maintainer) {
		h.on(event).run(1, "exit 1")
	}
}

func TestACommentCountsOnlyFromSomeoneWithWriteAccess(t *testing.T) {
	h := newHosted(t, true, nil, nil)
	const script = "cat $FUMEHOOD_CONTEXT/pr.json"
	edited := h.pull.EventBy("issue_comment", "edited", fakegithub.Maintainer)
	testkit.Contains(t, h.on(edited).run(0, script).Stdout, `"request": "/review"`)
	edited.Payload = bytes.Replace(edited.Payload, []byte(`"login":"maintainer"`), []byte(`"login":"outsider"`), 1) // the comment's author
	testkit.Contains(t, h.on(edited).run(0, script).Stderr, "skipped")
	shown := h.on(h.pull.Event("issue_comment")).run(0, script, "--outsiders", "all").Stdout
	testkit.Contains(t, shown, "A title")
	testkit.Lacks(t, shown, "/review")
}

func TestAMergeQueuesChangeIsReviewed(t *testing.T) {
	h := newHosted(t, true, nil, nil)
	for _, h.dir = range []string{h.dir, t.TempDir()} {
		h.on(h.pull.Event("merge_group")).run(0, `grep -q '^changed' main.txt && grep '^+changed' $FUMEHOOD_CONTEXT/pr.diff >$FUMEHOOD_OUTBOX/review.md`)
		h.expectOutcome("reviewed")
		testkit.Contains(t, h.summary(), "+changed", "merge queue")
		h.expectNoReview()
	}
}

func TestNoEventEndsInAReviewOfNothing(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.on(h.pull.Event("push")).run(0, says("Fine."))
	h.dir = t.TempDir()
	for _, name := range []string{"push", "schedule", "workflow_dispatch", "check_suite"} {
		testkit.Contains(t, h.on(h.pull.Event(name)).run(125, says("Fine.")).Stderr, "nothing to review")
	}
}
