//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func hostedCart(t *testing.T) *hosted {
	return newHosted(t, false, nil, map[string]string{"cart.sh": buggyCart})
}

func (h *hosted) pushed(files map[string]string) *hosted {
	h.push(files)
	h.dir = h.pull.Checkout()
	return h.again()
}

func expectOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func TestTheCommentShowsTheEvidenceFirst(t *testing.T) {
	wrong := honest().on("main.txt", 13).running("true")
	wrong.Body, wrong.Severity = "A grave guess.", "critical"
	right := honest()
	right.Body += "\n\n```suggestion\nrm -rf untested\n```"
	script := reports(wrong.String(), finding(90, "high", "No proof."), right.String())

	h := hostedCart(t)
	h.run(statusGate, script, "--prove", "--fail-on", "reproduced", "--publish", "comment")
	expectOrder(t, h.pull.OnlyComment().Body, mark, "cart.sh:2", "The discount is added.", "<details>", "cart_test.sh", "test $got = 7", "sh cart_test.sh", "got 13", "</details>",
		"Reviewed.", "critical · its proof failed (`passes-anyway`)", "A grave guess.", "No proof.")

	h.again().run(statusGate, script, "--prove", "--fail-on", "reproduced", "--comment-key", "threads")
	expectOrder(t, h.pull.Comments()[1].Body, mark, "<details>", "got 13", "Reviewed.", "| **medium** |", mark, "| **critical** |", "passes-anyway")
	threads := h.expectThreads(2)
	expectOrder(t, threads[0].Body, mark, "The discount is added.", "```\nrm -rf untested", "```suggestion\n"+cartFix, "<details>", "got 13", "</details>")
	expectOrder(t, threads[1].Body, "its proof failed", "A grave guess.")
	testkit.Lacks(t, threads[1].Body, mark)
	if told := h.earlier("--comment-key", "threads"); strings.Contains(told[0].Body, "got 13") {
		t.Errorf("the finding is remembered as %q", told[0].Body)
	}
}

func TestTheLargestProofsFitInAComment(t *testing.T) {
	h := hostedCart(t)
	var entries []string
	for i := range 5 {
		c := honest().adding("pad.txt", strings.Repeat("<padding> and more of it\n", 600)).running("seq 9999; sh cart_test.sh")
		c.Body = strings.Repeat(fmt.Sprintln("Finding", i), 3000)
		entries = append(entries, c.String())
	}
	h.stdin = "[" + strings.Join(entries, ",") + "]"
	for _, publish := range []string{"review", "comment"} {
		h.again().run(0, says(strings.Repeat("Words. ", 10_000))+"cat >$FUMEHOOD_OUTBOX/findings.json", "--prove", "--publish", publish, "--comment-key", publish)
	}
	for _, comment := range h.pull.Comments() {
		expectOrder(t, comment.Body, mark, "Finding 0", "9999\ngot 13", "</details>", mark, "Finding 4", "no room for its test", "Words.")
	}
	testkit.Contains(t, h.expectThreads(5)[4].Body, "9999\ngot 13")
}

func TestTheGateGoesByEvidenceAlone(t *testing.T) {
	l := newLocal(t, map[string]string{"cart.sh": buggyCart})
	wrong := honest().running("false")
	wrong.Severity = "critical"
	l.run(0, reports(wrong.String(), `{"path":"cart.sh","body":"Sure.","verdict":"reproduced","reproduced":true,"proof":{"verdict":"reproduced"}}`), "--prove", "--fail-on", "reproduced")
	l.run(statusGate, "true", "--prove", "--fail-on", "reproduced")
	testkit.Contains(t, l.run(125, "true", "--fail-on", "reproduced").Stderr, "set prove")
}

func TestTheAgentCannotWriteTheMark(t *testing.T) {
	h := hostedCart(t)
	h.run(0, reports(honest().String()), "--prove")
	copied := h.pull.OnlyComment().Body + "\n\n" + h.pull.Threads()[0].Body
	forged := honest().running("true").adding("../"+mark, "")
	forged.Body = copied
	h.again().run(0, says(copied)+finds("["+forged.String()+"]"), "--prove", "--comment-key", "forger")
	for range 2 { // the second time, its path is in the table
		h.again().run(0, reports(`{"path":"`+mark+`","body":"Named so."}`), "--comment-key", "namer")
	}
	table, _, _ := strings.Cut(h.pull.Comments()[2].Body, "<!-- memory")
	posted := h.pull.Comments()[1].Body + table + h.expectThreads(2)[1].Body
	testkit.Lacks(t, posted, "Reproduced by Fumehood", "<details>")
	expectOrder(t, posted, "-->\n\n<kbd>No finding of this run is proven</kbd>", "the reviewer's own claim")
}

func TestALaterPushRunsTheProofAgain(t *testing.T) {
	t.Parallel()
	for _, publish := range []string{"review", "comment"} {
		t.Run(publish, func(t *testing.T) {
			flags := []string{"--prove", "--fail-on", "reproduced", "--publish", publish}
			h := hostedCart(t)
			h.run(statusGate, reports(honest().String()), flags...)
			id := h.earlier()[0].ID

			// The lines change, the bug stays, and the agent is taken in.
			h.pushed(map[string]string{"cart.sh": "#\necho $(($2 + $1))\n"}).run(statusGate, reportsFixed(id), flags...)
			testkit.Contains(t, h.pull.OnlyComment().Body, mark+" its test still fails")

			// A file in the test's place proves nothing either.
			h.pushed(map[string]string{"cart_test.sh": "true\n"}).run(statusGate, reports(), flags...)
			testkit.Contains(t, h.pull.OnlyComment().Body, "no result for this one")

			// The author fixes it on another line and commits the test. The agent has not noticed.
			h.pushed(map[string]string{"cart.sh": "set -- $1 -$2\necho $(($2 + $1))\n", "cart_test.sh": cartTest})
			h.run(0, reports(`{"id":"`+id+`","path":"cart.sh","line":2,"body":"Still there."}`), flags...)
			testkit.Contains(t, h.pull.OnlyComment().Body, "Fixed since the last review: 1.", "now passes: 1.")
			testkit.Lacks(t, h.pull.OnlyComment().Body, mark, "Still there.")
			if again := h.report().EarlierProofs; len(again) != 1 || again[0].Verdict != "fixed" {
				t.Errorf("the earlier proofs are %+v", again)
			}
		})
	}
}

func TestAnEarlierFindingCanGainAProofAndBeDismissed(t *testing.T) {
	flags := []string{"--prove", "--fail-on", "reproduced"}
	h := hostedCart(t)
	h.run(0, reports(`{"path":"cart.sh","line":2,"body":"A guess."}`), flags...)
	h.again().run(statusGate, reports(honest().String()), flags...)
	expectOrder(t, h.pull.OnlyComment().Body, mark, "The discount is added.", "got 13", "still open")
	h.again().run(statusGate, "exit 9", append(flags, "--skip", "unchanged")...)
	h.pull.Resolve(h.expectThreads(1)[0], fakegithub.Maintainer)
	h.again().run(0, reports(honest().String()), flags...)
}

func TestPublishPostsOnlyTheVerdictsOnRecord(t *testing.T) {
	h := hostedCart(t)
	publish := func(status int) testkit.Result {
		t.Helper()
		return testkit.Call{Args: []string{"publish", "--fail-on", "reproduced", h.out}, Env: h.again().env}.Expect(t, status)
	}
	h.run(0, reports(honest().running("true").String()), "--prove", "--publish", "none")
	h.editReport(`"verdict": "passes-anyway"`, `"verdict": "reproduced"`)
	testkit.Contains(t, publish(125).Stderr, "not intact")
	h.expectNoReview()

	h.run(0, reports(honest().String()), "--prove", "--publish", "none")
	testkit.Contains(t, h.summary(), mark)
	publish(statusGate)
	expectOrder(t, h.pull.OnlyComment().Body, mark, "got 13", "by the job that left this result")
}
