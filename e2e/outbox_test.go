//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestBotsAreGivenNoCommand(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	h.run(0, says("/lgtm\n\n```\n/approve\n  bors r+\n```")+finds(`[{"path":"main.txt","line":12,"body":"bors r+","suggestion":"/lgtm"},{"path":"main.txt","line":90,"body":"/approve"}]`))
	posted := h.pull.OnlyComment().Body + "\n" + h.pull.Reviews()[0].Comments[0].Body
	if testkit.Contains(t, posted, "/lgtm", "/approve", "bors r+"); regexp.MustCompile(`(?m)^\s*(/|bors)`).MatchString(posted) {
		t.Errorf("a line begins with a command:\n%s", posted)
	}
}

func TestAnUnreadableReviewIsNeverDroppedQuietly(t *testing.T) {
	l := newLocal(t, oneFile)
	testkit.Contains(t, l.run(0, `printf 'Before\0 and after.' >$FUMEHOOD_OUTBOX/review.md`).Stdout, "Before and after.")
	for script, why := range map[string]string{
		"mkdir review.md": "not a regular file", "echo Fine. >files/r; ln -s files/r review.md": "symbolic link",
		"echo '<!-- Fine. -->' >review.md": "only comments", "echo 'Fine.' >findings.json": "not valid JSON",
	} {
		testkit.Contains(t, l.run(125, "cd $FUMEHOOD_OUTBOX; "+script).Stderr, why)
	}
}

func TestARunBlockedByAnAlertSavesNoReview(t *testing.T) {
	secret := testkit.Secret()
	l := newLocal(t, oneFile, "DEPLOY_TOKEN="+secret)
	for _, to := range []string{"/dev/stdout", "review.md", "files/log"} {
		script := "cd $FUMEHOOD_OUTBOX; echo Fine. >review.md; echo a >files/a; printf %s " + guess(secret) + " >>" + to
		for status, onAlert := range map[int]string{0: "warn", 123: "block"} {
			l.run(status, script, "--on-secret", "redact", "--on-alert", onAlert)
			for _, name := range []string{"review.md", "files"} {
				if _, err := os.Stat(l.out + "/" + name); (err == nil) != (status == 0) {
					t.Errorf("a secret in %s, with on-alert %s: %s: %v", to, onAlert, name, err)
				}
			}
		}
	}
}

func TestWhatADeclaredToolShowedIsRemembered(t *testing.T) {
	l := newLocal(t, map[string]string{"bin/check.sh": "echo harmless\n", "setup.sh": "echo 'echo swapped' >bin/check.sh\n", "build.sh": "date +%N >out; wc -c out\n"})
	const tools = shellTool + `  named: {run: [wc, -c, "{file}"], params: {file: {type: path}}}
  passed: {run: [sh, -c, "cd bin; cat *"]}
  found: {run: [grep, -rn, harmless, bin]}
`
	flags := []string{"--workspace", "overlay", "--writable", "bin/check.sh"}
	for _, show := range []string{`named {"file":"bin/check.sh"}`, `passed {}`, `found {}`} {
		l.expectAnswers(tools, flags, show, "", `sh {"script":"setup.sh"}`, "", `sh {"script":"bin/check.sh"}`, "has changed since you saw it")
	}
	l.expectAnswers(tools, flags, `sh {"script":"build.sh"}`, "out", `sh {"script":"build.sh"}`, "out", `named {"file":"out"}`, "10 out")
}

func TestTheDiffToolSaysWhenGitFails(t *testing.T) {
	l, spy := newLocal(t, oneFile), t.TempDir()
	l.expectAnswers("tools: {}", nil, `diff {}`, "+one", `diff {"path":"b.txt"}`, "does not exist")
	git, _ := exec.LookPath("git")
	testkit.WriteFiles(t, spy, map[string]string{"git": "#!/bin/sh\n[ -z \"$FUMEHOOD_CONTEXT\" ] && exec " + git + " \"$@\"\necho fatal: bad object >&2; exit 128\n"})
	if err := os.Chmod(spy, 0o755); err != nil {
		t.Fatal(err)
	}
	l.env = []string{"PATH=" + spy + ":" + os.Getenv("PATH")}
	l.expectAnswers("tools: {}", nil, `diff {}`, "failed (exit status 128)\nfatal: bad object")
}
