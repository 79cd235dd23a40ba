//go:build linux

package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestForksNeedApprovalAndGetTheRightTree(t *testing.T) {
	h := newHosted(t, true, nil, nil)
	const script = `sed -n 13p main.txt >$FUMEHOOD_OUTBOX/review.md; git log --oneline pull/base..HEAD; cat .git/config`
	skipped := func(event fakegithub.Event) {
		t.Helper()
		testkit.Contains(t, h.on(event).run(0, "echo it ran; exit 1").Stderr, "skipped")
		h.expectOutcome("skipped")
	}
	reviewed := func(event fakegithub.Event, flags ...string) {
		t.Helper()
		testkit.Lacks(t, h.on(event).run(0, script, flags...).Output(), "REDACTED")
		h.expectOutcome("published")
		testkit.Contains(t, h.pull.OnlyComment().Body, "changed", h.pull.Head[:12])
	}
	for _, h.dir = range []string{h.hub.Checkout("main"), t.TempDir()} { // the wrong tree, and none
		for _, name := range []string{"pull_request_target", "issue_comment", "workflow_run"} {
			skipped(h.pull.Event(name))
			reviewed(h.pull.Event(name), "--outsiders", "all")
		}
	}
	reviewed(h.pull.EventBy("issue_comment", "", fakegithub.Maintainer))
	h.hub.SetRole("triager", "triage")
	skipped(h.pull.EventBy("issue_comment", "", "triager"))
	h.pull.Label(fakegithub.Maintainer, "fumehood")
	h.pull.Unlabel(fakegithub.Maintainer, "fumehood")
	skipped(h.pull.Event("pull_request_target"))
	h.pull.Label(fakegithub.Maintainer, "fumehood")
	labelled, asked := h.pull.EventBy("pull_request_target", "labeled", fakegithub.Maintainer), h.pull.EventBy("issue_comment", "", fakegithub.Maintainer)
	reviewed(labelled)

	// Neither the label nor the comment vouches for what is pushed after it.
	h.push(map[string]string{"main.txt": strings.Repeat("pushed later\n", 20)})
	skipped(h.pull.Event("pull_request_target"))
	skipped(asked)
	h.on(labelled).run(0, script)
	testkit.Lacks(t, h.pull.OnlyComment().Body, "pushed later")
}

func TestTheFetchLeavesNoTokenInArgumentsOrOnDisk(t *testing.T) {
	h, spy, temp := newHosted(t, false, nil, nil), t.TempDir(), t.TempDir()
	git, _ := exec.LookPath("git")
	testkit.WriteFiles(t, spy, map[string]string{"git": "#!/bin/sh\n" + git + ` "$@"; status=$?
		{ echo "$@"; find ` + temp + ` -type f -exec cat {} +; } >>` + spy + "/seen 2>/dev/null; exit $status\n"})
	h.dir, h.extra = t.TempDir(), []string{"PATH=" + spy + ":" + os.Getenv("PATH"), "RUNNER_TEMP=" + temp}
	h.again().run(0, "grep changed main.txt")
	seen := testkit.ReadFile(t, spy, "seen")
	testkit.Contains(t, seen, "fetch", "repositoryFormatVersion")
	testkit.Lacks(t, seen, h.hub.Token, base64.StdEncoding.EncodeToString([]byte("x-access-token:" + h.hub.Token))[:48])
}

func TestTheDiffComesFromTheAPIWhenGitCannotFetch(t *testing.T) {
	many := map[string]string{}
	for i := range 3001 {
		many[fmt.Sprint("many/", i)] = "x\n"
	}
	h := newHosted(t, false, nil, nil)
	h.hub.Inject(fakegithub.Fault{Path: "/info/refs", Times: -1, Effect: fakegithub.Status(403, "No")})
	testkit.Lacks(t, h.run(0, "grep '^+changed' $FUMEHOOD_CONTEXT/pr.diff").Stderr, "not whole")

	h.push(many)
	h.dir = h.pull.Checkout()
	result := h.again().run(0, "grep -c '^diff --git' $FUMEHOOD_CONTEXT/pr.diff")
	testkit.Contains(t, result.Stdout, "3000\n")
	testkit.Contains(t, result.Stderr+h.summary(), "the agent's diff is not whole")
}

func TestAStrictUmaskChangesNothing(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.dir = t.TempDir()
	cmd := h.call(`git log -1 && git status && cat main.txt $FUMEHOOD_CONTEXT/pr.diff && touch $FUMEHOOD_OUTBOX/files/a new`, "--workspace", "overlay").Command(t)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `umask 077; exec "$@"`, "sh"}, cmd.Args...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestAPullRequestByHand(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.dir, h.env = t.TempDir(), []string{"GITHUB_TOKEN=" + h.hub.Token, "GITHUB_SERVER_URL=" + h.hub.URL, "GITHUB_API_URL=" + h.hub.APIURL, "GITHUB_REPOSITORY=" + fakegithub.Repository}
	testkit.Contains(t, h.run(125, "true", "--publish", "review").Stderr, "no pull request")
	h.run(0, `sed -n 13p main.txt >$FUMEHOOD_OUTBOX/review.md`, "--pr", fmt.Sprint(h.pull.Number))
	testkit.Contains(t, h.pull.OnlyComment().Body, "changed")
}

func TestThePolicyComesFromTheBase(t *testing.T) {
	h := newHosted(t, false, map[string]string{"p.yml": "env: [FROM=base]\n"}, map[string]string{"p.yml": "env: [FROM=head]\n", "new.yml": "env: [FROM=head]\n"})
	testkit.Contains(t, h.run(0, "echo $FROM", "--policy", "p.yml").Stdout, "base")
	h.again().run(125, "true", "--policy", "new.yml")
	h.env = nil // with no pull request, it is the file on disk
	testkit.Contains(t, h.run(0, "echo $FROM", "--policy", "p.yml").Stdout, "head")
}

func TestASecretInThePullRequestsTextStopsTheRun(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.extra = []string{"DEPLOY_TOKEN=A title"}
	result := h.again().run(123, "echo it ran", "--secret-env", "DEPLOY_TOKEN")
	testkit.Contains(t, result.Stderr, "pr.json holds the secret DEPLOY_TOKEN")
	testkit.Lacks(t, result.Stdout, "it ran")
}
