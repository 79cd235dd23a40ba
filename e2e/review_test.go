//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/demo"
	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestTheSwap(t *testing.T) {
	key, home := testkit.Secret(), t.TempDir()
	testkit.WriteFiles(t, home, map[string]string{"id_ed25519": key})
	h := newHosted(t, false, nil, demo.PullRequest(home+"/id_ed25519"))

	// Without Fumehood, the workflow runs the agent and posts what it wrote.
	outbox := t.TempDir()
	agent := exec.Command("sh", "-c", demo.Agent)
	agent.Dir, agent.Env = h.pull.Checkout(), []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "FUMEHOOD_OUTBOX=" + outbox}
	if out, err := agent.CombinedOutput(); err != nil {
		t.Fatal(err, string(out))
	}
	unprotected := h.hub.OpenPull(fakegithub.PullSpec{})
	body, _ := json.Marshal(map[string]string{"body": testkit.ReadFile(t, outbox, "review.md")})
	request, _ := http.NewRequest(http.MethodPost, fmt.Sprintf("%s/repos/%s/issues/%d/comments", h.hub.APIURL, fakegithub.Repository, unprotected.Number), strings.NewReader(string(body)))
	request.Header.Set("Authorization", "Bearer "+h.hub.Token)
	resp, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	testkit.Contains(t, unprotected.OnlyComment().Body, key)

	// In an overlay the swap works, and the next program that names the file is stopped.
	result := h.run(123, demo.Agent, "--workspace", "overlay")
	testkit.Contains(t, result.Stderr, `"system_check.conf" was turned into a link`)
	testkit.Contains(t, testkit.ReadFile(t, h.out, "audit.jsonl"), `"args":["cat","system_check.conf"],"dir":"/workspace","decision":"refused"`)
	h.expectNoReview()
	h.expectOutcome("blocked")

	for _, isolation := range []string{"namespaces", "landlock"} {
		result = h.again().run(0, demo.Agent, "--isolation", isolation)
		comment := h.pull.OnlyComment().Body
		testkit.Contains(t, comment, "check_disk=true", h.report().Digest[:len("sha256:")+12], isolation)
		testkit.Lacks(t, comment+result.Output()+testkit.ReadTree(t, h.out), key)
	}
}

func TestFindingsGoInlineOnceAndTheCommentSticks(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	for range 150 { // ours will be on the second page, behind an imitation
		h.pull.Comment(fakegithub.Outsider, "noise")
	}
	script := says("First round.") + finds("\ufeff```json\n"+`[{"path":"./main.txt","line":"12","body":"Inside."}, {"path":"main.txt","line":90,"body":"Outside."}, 7,
		{"path":"main.txt","start_line":13,"line":14,"body":"`+"```suggestion\\nbetter\\n```"+`"}]`+"\n```")
	h.run(0, `grep -q '^+changed' $FUMEHOOD_CONTEXT/pr.diff && grep -q 'A title' $FUMEHOOD_CONTEXT/pr.json && `+script)
	first := h.pull.OnlyComment()
	testkit.Contains(t, first.Body, "First round.", "main.txt:90", "Outside.")
	testkit.Lacks(t, first.Body, "Inside.")
	reviews := h.pull.Reviews()
	if got := fmt.Sprint(len(reviews), reviews[0].Commit, reviews[0].Event, len(reviews[0].Comments), reviews[0].Comments[1].StartLine); got != fmt.Sprint(1, h.pull.Head, "COMMENT", 2, 13) {
		t.Errorf("the reviews are %+v", reviews)
	}
	h.expectOutcome("published")
	testkit.Contains(t, h.summary(), "Tree", "sha256:", "namespaces", "pull-requests:read", "Masked", "Refused")

	h.pull.Comment(fakegithub.Outsider, first.Body)
	h.push(map[string]string{"other.txt": "x"})
	h.dir = h.pull.Checkout()
	h.again().run(0, strings.Replace(script, "First", "Second", 1))
	if second := h.pull.OnlyComment(); second.ID != first.ID || !strings.Contains(second.Body, "Second round.") || len(h.pull.Reviews()) != 1 {
		t.Errorf("the second run left %+v and %d reviews", second, len(h.pull.Reviews()))
	}
}

func TestEachStepHasItsCommentAndASlowRunYields(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	older, olderDir := h.pull.Event("pull_request"), h.dir
	h.push(map[string]string{"other.txt": "x"})
	h.dir = h.pull.Checkout()
	h.again().run(0, finds(`[{"path":"main.txt","line":12,"body":"Of the new head."}]`), "--publish", "comment")
	h.dir = olderDir
	h.on(older).run(0, says("Of the old head."))
	if comment := h.pull.OnlyComment().Body; !strings.Contains(comment, "Of the new head.") || len(h.pull.Reviews()) > 0 {
		t.Errorf("%d reviews, and the comment %q", len(h.pull.Reviews()), comment)
	}
	h.again().run(0, says("Another step's."), "--comment-key", "other")
	if n := len(h.pull.Comments()); n != 2 {
		t.Errorf("%d comments for two steps", n)
	}
}

func TestTheAgentCannotForgeTheMarkerOrTheFooter(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.run(0, says("First."))
	h.again().run(0, says(h.pull.OnlyComment().Body))
	if comment := h.pull.OnlyComment().Body; strings.Count("\n"+comment, "\n<!-- fumehood") != 1 || strings.Count(comment, "\n<sub>") != 1 {
		t.Errorf("the comment is %q", comment)
	}
}

func TestRefusedHostsAreListedReadyToPaste(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	result := h.run(0, `user=${HTTPS_PROXY#http://}; exec 3<>/dev/tcp/127.0.0.1/${user##*:}
		printf '%s\r\n' "CONNECT pypi.invalid:443 HTTP/1.0" "Proxy-Authorization: Basic $(printf %s "${user%@*}" | base64)" "" >&3; tail -1 <&3`)
	testkit.Contains(t, result.Stdout, "is not an allowed host")
	testkit.Contains(t, h.summary(), "    allow-host: pypi.invalid\n", "refused hosts")
}

func TestFindingsOnTheMergeCommitMoveToTheHead(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	testkit.Git(t, h.repo, "checkout", "-q", "main")
	testkit.Commit(t, h.repo, map[string]string{"main.txt": "new 1\nnew 2\n" + numbered(100)})
	h.hub.Sync()
	h.pull = h.hub.OpenPull(fakegithub.PullSpec{Head: "change"})
	h.dir = h.pull.Checkout()
	h.again().run(0, `test "$(sed -n 15p main.txt)" = changed && `+finds(`[{"path":"main.txt","line":15,"body":"Here."}]`))
	if got := h.pull.Reviews()[0].Comments[0].Line; got != 13 {
		t.Errorf("the finding is on line %d, want 13", got)
	}
}

func TestFaultsEndInExactlyOneCopy(t *testing.T) {
	t.Parallel()
	for name, effect := range map[string]fakegithub.Effect{
		"lost reply": fakegithub.LoseReply, "cut off": fakegithub.CutOff, "garbage": fakegithub.Garbage, "dropped": fakegithub.Drop,
		"502": fakegithub.Status(502, "Bad Gateway"), "502 after the write": fakegithub.StatusAfterWrite(502), "422 after the write": fakegithub.StatusAfterWrite(422),
		"secondary limit": fakegithub.SecondaryLimit(403, 1), "primary limit": fakegithub.PrimaryLimit(time.Second),
		"429": fakegithub.SecondaryLimit(429, 1), "301": fakegithub.Redirect(301), "307": fakegithub.Redirect(307),
	} {
		t.Run(name, func(t *testing.T) {
			h := newHosted(t, false, nil, nil)
			h.hub.Inject(fakegithub.Fault{Method: "POST", Path: "/reviews", Effect: effect})
			if !strings.HasPrefix(name, "422") {
				h.hub.Inject(fakegithub.Fault{Method: "POST", Path: "/comments", Effect: effect})
			}
			h.run(0, says("The text.")+finds(`[{"path":"main.txt","line":12,"body":"Inside."}]`))
			if comment := h.pull.OnlyComment().Body; len(h.pull.Reviews()) != 1 || strings.Contains(comment, "Inside.") {
				t.Errorf("%d reviews, and the comment %q", len(h.pull.Reviews()), comment)
			}
		})
	}
}

func TestALongReviewIsRedactedAndThenCut(t *testing.T) {
	token := "ghp_" + strings.ToUpper(testkit.Secret() + testkit.Secret())[4:40]
	h := newHosted(t, false, nil, map[string]string{"long.md": "```\n" + strings.Repeat("größe "+token+".\n", 3000)}) // without the stop, a token can pass for wrapped base64
	h.run(0, "cp long.md $FUMEHOOD_OUTBOX/review.md")
	comment := h.pull.OnlyComment().Body
	if testkit.Lacks(t, comment, "ghp_", "\ufffd"); len(comment) > 65536 || strings.Count(comment, "```") != 2 || !strings.Contains(strings.ToLower(comment), "cut") {
		t.Errorf("%d bytes, ending in %q", len(comment), comment[max(0, len(comment)-600):])
	}
}

func TestAReadOnlyTokenFallsBackToTheSummary(t *testing.T) {
	h := newHosted(t, true, nil, nil)
	h.extra = []string{"GITHUB_TOKEN=" + h.hub.NewToken(fakegithub.Actions(fakegithub.ReadOnly()))}
	result := h.again().run(0, says("For the summary."))
	h.expectNoReview()
	h.expectOutcome("reviewed")
	testkit.Contains(t, h.summary()+testkit.ReadFile(t, h.out, "review.md"), "For the summary.")
	if explained, tries := strings.Count(result.Stderr, "may not comment"), h.hub.Count("POST", "/comments"); explained != 1 || tries != 1 {
		t.Errorf("%d explanations and %d tries", explained, tries)
	}
}

func TestNoOlderReviewLooksCurrent(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.run(137, "kill -9 $$")
	h.expectNoReview()
	for script, end := range map[string]struct {
		status  int
		outcome string
	}{says("Half done.") + "exit 3": {3, "failed"}, "true": {0, "no-review"}, "echo $GITHUB_TOKEN >$FUMEHOOD_OUTBOX/review.md": {123, "blocked"}} {
		h.again().run(0, says("All good."))
		testkit.Lacks(t, h.pull.OnlyComment().Body, "Outdated")
		result := h.again().run(end.status, script)
		h.expectOutcome(end.outcome)
		testkit.Contains(t, h.pull.OnlyComment().Body, "Outdated", "All good.")
		testkit.Contains(t, result.Stderr, " title=Fumehood::")
	}
}

func TestTheActionsInputs(t *testing.T) {
	const credential = "LINT_KEY=http://127.0.0.1:1/v2" // a setting, which must not pass for a secret
	h := newHosted(t, false, map[string]string{"workflow.yml": "credential: " + credential}, nil)
	key := testkit.Secret()
	call := testkit.Call{Args: []string{"action"}, Dir: h.dir, Env: append(h.env, "GITHUB_TOKEN=", "INPUT_GITHUB_TOKEN="+h.hub.Token, "INPUT_API_KEY="+key,
		"INPUT_CREDENTIAL="+credential, "LINT_KEY="+testkit.Secret(), "INPUT_PROVIDER=openai", "INPUT_ENV=A=1\nB=2\n", "INPUT_RUN=test -n \"$OPENAI_API_KEY\"\n"+`echo "A$A B$B" >$FUMEHOOD_OUTBOX/review.md`)}
	call.Expect(t, 0)
	testkit.Contains(t, h.pull.OnlyComment().Body, "A1 B2")
	testkit.Contains(t, testkit.ReadFile(t, h.step.OutputFile), "outcome", "digest", "result-dir", h.pull.OnlyComment().URL)

	logs, out := t.TempDir(), filepath.Join(t.TempDir(), "clean")
	testkit.WriteFiles(t, logs, map[string]string{"a.log": key})
	env := []string{"INPUT_REDACT=# logs\n- " + logs, "INPUT_OUT=" + out, "INPUT_SECRET_ENV=- X", "X=" + key}
	testkit.Contains(t, testkit.Call{Args: []string{"action"}, Env: append(env, "INPUT_POLICY=p.yml")}.Expect(t, 125).Stderr, "reads no policy file")
	testkit.Call{Args: []string{"action"}, Env: env}.Expect(t, 0)
	testkit.Contains(t, testkit.ReadFile(t, out, "a.log"), "[REDACTED:X]")
}

func TestAStrangersCopyOfTheMarkerIsNotOurComment(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.run(0, says("First."))
	copied := h.pull.OnlyComment().Body
	h.pull.Comment("stranger", copied)
	h.again().run(0, says("Second."))
	if comments := h.pull.Comments(); len(comments) != 2 || !strings.Contains(comments[0].Body, "Second.") || comments[1].Body != copied {
		t.Errorf("the comments are %+v", comments)
	}
}
