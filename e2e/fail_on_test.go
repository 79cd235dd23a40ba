//go:build linux

package e2e

import (
	"regexp"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

var highFinding = finds(`[{"path":"main.txt","line":90,"body":"Slight.","severity":"low"},{"path":"main.txt","line":91,"body":"Grave.","severity":"high"}]`)

func (h *hosted) expectOutput(name, want string) {
	h.t.Helper()
	outputs := testkit.ReadFile(h.t, h.step.OutputFile)
	if !regexp.MustCompile(`(?m)^` + name + `(=|<<.*\n)` + want + `$`).MatchString(outputs) {
		h.t.Errorf("%s is not %q in\n%s", name, want, outputs)
	}
}

func TestFailOnPostsAndThenFails(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	testkit.Contains(t, h.run(122, highFinding, "--fail-on", "High").Stderr, "::error ", "fail-on is high", "published: ")
	testkit.Contains(t, h.pull.OnlyComment().Body, "Grave.")
	testkit.Lacks(t, h.pull.OnlyComment().Body, "Outdated")
	h.expectOutcome("published")
	h.expectOutput("findings", "2")
	h.expectOutput("severity", "high")
	h.run(0, highFinding, "--fail-on", "critical")
}

func TestFailOnIsNeverGreenWithoutAReview(t *testing.T) {
	l := newLocal(t, oneFile)
	for script, status := range map[string]int{
		"true": 122, "exit 3": 3, says("Fine.") + finds("Traceback"): 125, finds(`[{"path":"a.txt","body":"Unrated."}]`): 122,
		says("Fine."): 0, finds("[]"): 0,
	} {
		l.run(status, script, "--fail-on", "medium")
		if got := l.report().Status; got != status {
			t.Errorf("%s: the report's status is %d", script, got)
		}
	}
	testkit.Contains(t, l.run(125, "true", "--fail-on", "severe").Stderr, "fail-on", "critical, high")
}

func TestASkippedRunDoesNotPassTheGate(t *testing.T) {
	h := newHosted(t, true, nil, nil)
	h.on(h.pull.Event("pull_request_target")).run(122, says("Fine."), "--fail-on", "high")
	h.expectOutcome("skipped")
	h.expectOutput("severity", "")
}

func TestOnFailurePublishesAndSaysSo(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.run(3, highFinding+"exit 3")
	h.expectNoReview()
	h.run(124, highFinding+"sleep 60", "--on-failure", "publish", "--timeout", "1s")
	h.expectNoReview()
	h.on(h.pull.Event("pull_request")).run(3, highFinding+"exit 3", "--on-failure", "publish")
	h.expectOutcome("failed")
	testkit.Contains(t, h.pull.OnlyComment().Body, "Grave.", "command failed")
	testkit.Lacks(t, h.pull.OnlyComment().Body, "Outdated")
}

func TestPublishTakesTheGateAndAFailedRun(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	publish := func(status int, flags ...string) {
		t.Helper()
		testkit.Call{Args: append([]string{"publish", h.out}, flags...), Env: h.on(h.pull.Event("pull_request")).env}.Expect(t, status)
	}
	h.run(3, highFinding+"exit 3", "--publish", "none")
	publish(125, "--on-failure", "publish") // nobody was shown it
	h.run(3, highFinding+"exit 3", "--publish", "none", "--on-failure", "publish")
	publish(125)
	h.expectNoReview()
	publish(122, "--on-failure", "publish", "--fail-on", "critical")
	testkit.Contains(t, h.pull.OnlyComment().Body, "Grave.", "command failed")

	h.run(122, highFinding, "--publish", "none", "--fail-on", "high")
	publish(122, "--fail-on", "high")
	publish(0, "--fail-on", "critical")
}

func TestSmallChangesBecomeSuggestions(t *testing.T) {
	h := newHosted(t, false, map[string]string{"other.txt": "a\n"}, nil)
	h.run(0, `sed -i 's/^changed$/better/; 90d' main.txt; echo b >other.txt`, "--workspace", "overlay", "--writable", "*.txt")
	if threads := h.pull.Reviews()[0].Comments; len(threads) != 1 || threads[0].Line != 13 {
		t.Fatalf("the threads are %+v", threads)
	}
	testkit.Contains(t, h.pull.Reviews()[0].Comments[0].Body, "```suggestion\nbetter\n```")
	testkit.Contains(t, h.pull.OnlyComment().Body, "not suggested here: `main.txt`, `other.txt`.")
}
