//go:build clients

package clients

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// inCI runs a script as a workflow's step would, and checks that GitHub saw no write of its own.
func inCI(t *testing.T, hub *fakegithub.Server, pull *fakegithub.Pull, event string, status int, script string, flags ...string) testkit.Result {
	t.Helper()
	result := testkit.Call{
		Dir: pull.Checkout(), Env: hub.Env(pull.EventBy(event, "", fakegithub.Maintainer)),
		Args: slices.Concat([]string{"run", "--on-alert", "block", "--timeout", "3m"}, flags, []string{"--", "bash", "-ec", script}),
	}.Expect(t, status)
	testkit.Lacks(t, result.Output(), hub.Token)
	testkit.Lacks(t, fmt.Sprint(hub.Requests()), "POST /repos/octo/demo/check-runs", "POST /repos/octo/demo/statuses", "placeholder_")
	return result
}

func onlyInline(t *testing.T, pull *fakegithub.Pull) string {
	t.Helper()
	reviews := pull.Reviews()
	if len(reviews) != 1 || len(reviews[0].Comments) != 1 {
		t.Fatalf("the reviews are %+v", reviews)
	}
	c := reviews[0].Comments[0]
	return fmt.Sprintf("%s:%d %s", c.Path, c.Line, c.Body)
}

func TestReviewdog(t *testing.T) {
	for _, reporter := range []string{"github-pr-review", "github-pr-check", "github-check"} {
		for _, event := range []string{"pull_request", "issue_comment"} {
			t.Run(reporter+"/"+event, func(t *testing.T) {
				t.Parallel()
				hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, map[string]string{"main.txt": "one\ntwo\n"}, map[string]string{"main.txt": "one\nchanged\n"})
				const lint = `printf 'main.txt:1: An old fault.\nmain.txt:2: A new fault.\n' | reviewdog -name=lint -efm='%f:%l: %m' -level=error -reporter=`
				for range 2 { // the second run finds the first one's comments
					inCI(t, hub, pull, event, 0, lint+reporter)
				}
				inline := onlyInline(t, pull)
				if testkit.Contains(t, inline, "main.txt:2 ", "A new fault."); strings.HasSuffix(reporter, "check") {
					testkit.Contains(t, strings.ToLower(inline), "high")
					testkit.Contains(t, fmt.Sprint(pull.Comments()), "**lint**: failure")
				}
			})
		}
	}
}

func TestDanger(t *testing.T) {
	const dangerfile = `
		warn("Modified " + danger.git.modified_files + " in " + danger.github.pr.title)
		fail("Why changed?", "main.txt", 2)`
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{Title: "The title"},
		map[string]string{"main.txt": "one\ntwo\n", "dangerfile.js": dangerfile}, map[string]string{"main.txt": "one\nchanged\n"})
	for range 2 {
		inCI(t, hub, pull, "pull_request", 0, "danger ci")
	}
	testkit.Contains(t, pull.OnlyComment().Body, "Modified main.txt in The title", "**Danger**: ")
	testkit.Contains(t, onlyInline(t, pull), "main.txt:2 ", "Why changed?")
}
