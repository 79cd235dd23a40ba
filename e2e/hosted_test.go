//go:build linux

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// hosted is a run on a pull request of the fake GitHub.
type hosted struct {
	*local
	hub   *fakegithub.Server
	pull  *fakegithub.Pull
	repo  string
	step  fakegithub.Step
	extra []string // variables
}

func numbered(n int) (text string) {
	for i := range n {
		text += fmt.Sprintln("line", i+1)
	}
	return text
}

// newHosted opens a pull request that changes line 13 of main.txt, so that its
// one hunk covers lines 10 to 16, and writes the files given.
func newHosted(t *testing.T, fork bool, base, changed map[string]string) *hosted {
	t.Parallel()
	before, after := map[string]string{"main.txt": numbered(100)}, map[string]string{"main.txt": strings.Replace(numbered(100), "line 13\n", "changed\n", 1)}
	for name, content := range base {
		before[name] = content
	}
	for name, content := range changed {
		after[name] = content
	}
	h := &hosted{local: &local{t: t}}
	h.hub, h.pull, h.repo = fakegithub.WithChange(t, fakegithub.PullSpec{Fork: fork, Title: "A title"}, before, after)
	h.dir = h.pull.Checkout()
	return h.on(h.pull.Event("pull_request"))
}

// on makes the next run that of a new step, started by event.
func (h *hosted) on(event fakegithub.Event) *hosted {
	h.step = h.hub.Step(event)
	h.env = slices.Concat(h.step.Env, h.extra)
	return h
}

func (h *hosted) again() *hosted { return h.on(h.pull.Event("pull_request")) }

func (h *hosted) push(files map[string]string) {
	testkit.Commit(h.t, h.repo, files)
	h.pull.Push("change")
}

func (h *hosted) summary() string { return testkit.ReadFile(h.t, h.step.SummaryFile) }

func (h *hosted) expectOutcome(want string) {
	h.t.Helper()
	testkit.Contains(h.t, testkit.ReadFile(h.t, h.step.OutputFile), want+"\n")
	testkit.Contains(h.t, h.summary(), "Fumehood: "+want)
}

func (h *hosted) expectNoReview() {
	h.t.Helper()
	if slices.ContainsFunc(h.pull.Comments(), func(c fakegithub.Comment) bool { return strings.HasSuffix(c.Author, "[bot]") }) || len(h.pull.Reviews()) > 0 {
		h.t.Errorf("posted %+v and %+v", h.pull.Comments(), h.pull.Reviews())
	}
}

func says(text string) string { return "cat >$FUMEHOOD_OUTBOX/review.md <<'END'\n" + text + "\nEND\n" }
func finds(json string) string {
	return "cat >$FUMEHOOD_OUTBOX/findings.json <<'END'\n" + json + "\nEND\n"
}
