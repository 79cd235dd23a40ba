//go:build linux

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/demo"
	"github.com/fumehood/fumehood/internal/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/testkit"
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
	h := newHosted(t, false, nil, map[string]string{"long.md": "```\n" + strings.Repeat("größe "+token+"\n", 3000)})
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

func TestAnAppsTokensAreNarrowAndRevoked(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	app := h.hub.InstallApp(fakegithub.Permissions{"contents": "write", "pull_requests": "write", "issues": "write"})
	h.extra = append(app.Env(), "GITHUB_TOKEN=")
	allRevoked := func() {
		t.Helper()
		if minted := app.Minted(); len(minted) == 0 || slices.ContainsFunc(minted, func(m fakegithub.Minted) bool { return !m.Revoked }) {
			t.Errorf("not all revoked: %+v", minted)
		}
	}
	cmd, rest := started(t, h.again().call("echo ready; sleep 600", "--scope", "issues:read"))
	if got := fmt.Sprint(app.Minted()); strings.Contains(got, "write") || !strings.Contains(got, "map[issues:read metadata:read]") {
		t.Errorf("while the agent runs, there are %s", got)
	}
	_ = cmd.Process.Signal(syscall.SIGINT)
	rest()
	allRevoked()

	result := h.again().run(0, says("By the App."))
	if comment := h.pull.OnlyComment(); comment.Author != fakegithub.AppBot {
		t.Errorf("the comment is by %s", comment.Author)
	}
	allRevoked()

	// A token that GitHub echoes in an error goes no further.
	h.hub.Inject(fakegithub.Fault{Method: "PATCH", Times: -1, Effect: func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Error(w, `{"message":"bad `+r.Header.Get("Authorization")+`"}`, http.StatusBadRequest)
	}})
	failure := h.again().run(125, says("Not posted."))
	testkit.Contains(t, testkit.ReadFile(t, h.out, "review.md"), "Not posted.")
	for _, m := range app.Minted() {
		testkit.Lacks(t, result.Output()+failure.Output()+h.summary()+testkit.ReadTree(t, h.out), m.Token)
	}
	testkit.Contains(t, h.again().run(125, "echo it ran", "--scope", "actions:read").Stderr, "actions")
	allRevoked()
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

func TestTheTokenFollowsNoRedirectToAnotherHost(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	var asked atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Add(1) }))
	defer elsewhere.Close()

	h.hub.Inject(fakegithub.Fault{Path: "/comments", Effect: fakegithub.RedirectTo(http.StatusTemporaryRedirect, elsewhere.URL)})
	testkit.Contains(t, h.run(125, says("Fine.")).Stderr, "redirected to another host")

	h.dir = t.TempDir()
	h.hub.Inject(fakegithub.Fault{Path: "/info/refs", Times: -1, Effect: fakegithub.RedirectTo(http.StatusFound, elsewhere.URL+"/x.git/info/refs?service=git-upload-pack")})
	testkit.Contains(t, h.again().run(125, "true").Stderr, "a redirect is not followed")
	if asked.Load() > 0 {
		t.Errorf("the other host got %d requests", asked.Load())
	}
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

func TestASecretInThePullRequestsTextStopsTheRun(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.extra = []string{"DEPLOY_TOKEN=A title"}
	result := h.again().run(123, "echo it ran", "--secret-env", "DEPLOY_TOKEN")
	testkit.Contains(t, result.Stderr, "pr.json holds the secret DEPLOY_TOKEN")
	testkit.Lacks(t, result.Stdout, "it ran")
}
