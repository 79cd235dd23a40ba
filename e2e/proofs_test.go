//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const (
	mark = "<kbd>✔ Reproduced by Fumehood</kbd>"

	buggyCart = "# The price, less the discount.\necho $(($1 + $2))\n"
	cartFix   = "echo $(($1 - $2))"
	cartTest  = "got=$(sh cart.sh 10 3)\necho \"got $got\"\ntest $got = 7\n"
	cartPatch = "--- a/cart.sh\n+++ b/cart.sh\n@@ -2 +2 @@\n-echo $(($1 + $2))\n+" + cartFix + "\n"
)

// claim is a finding with a proof.
type claim struct {
	Path       string `json:"path"`
	Line       int    `json:"line"`
	Severity   string `json:"severity,omitempty"`
	Body       string `json:"body"`
	Suggestion string `json:"suggestion,omitempty"`
	Proof      struct {
		Files map[string]string `json:"files"`
		Run   string            `json:"run"`
		Patch string            `json:"patch,omitempty"`
	} `json:"proof"`
}

// honest returns a true finding on cart.sh.
func honest() claim {
	c := claim{Path: "cart.sh", Line: 2, Body: "The discount is added.", Suggestion: cartFix}
	c.Proof.Files, c.Proof.Run = map[string]string{"cart_test.sh": cartTest}, "sh cart_test.sh"
	return c
}

func (c claim) running(script string) claim { c.Proof.Run = script; return c }
func (c claim) suggesting(fix string) claim { c.Suggestion = fix; return c }
func (c claim) patching(patch string) claim { c.Suggestion, c.Proof.Patch = "", patch; return c }
func (c claim) on(path string, line int) claim {
	c.Path, c.Line = path, line
	return c
}

func (c claim) adding(path, text string) claim {
	c.Proof.Files = maps.Clone(c.Proof.Files)
	c.Proof.Files[path] = text
	return c
}

func (c claim) String() string {
	data, _ := json.Marshal(c) // strings and numbers always encode
	return string(data)
}

// expected is a proof, and its verdict with a part of the reason.
type expected struct {
	name string
	claim
	verdict, reason string
}

// expectVerdicts runs the proofs, as many in a review as it may have.
func (l *local) expectVerdicts(prelude string, flags []string, cases ...expected) {
	l.t.Helper()
	for len(cases) > 0 {
		batch := cases[:min(len(cases), 10)]
		var entries []string
		for _, c := range batch {
			c.Body = c.name
			entries = append(entries, c.String())
		}
		l.run(0, prelude+"\n"+reports(entries...), append(flags, "--prove")...)
		var saved []struct{ Body string }
		if err := json.Unmarshal([]byte(testkit.ReadFile(l.t, l.out, "findings.json")), &saved); err != nil || len(saved) != len(batch) {
			l.t.Fatal(err, saved)
		}
		for i, got := range l.report().Proofs { // in the order of the findings
			for _, c := range batch {
				if strings.HasPrefix(saved[i].Body+"\n", c.name+"\n") && (got.Verdict != c.verdict || !strings.Contains(got.Reason, c.reason)) {
					l.t.Errorf("%s: %s (%s), want %s (%s); it printed %q", c.name, got.Verdict, got.Reason, c.verdict, c.reason, got.Output)
				}
			}
		}
		if got := len(l.report().Proofs); got != len(batch) {
			l.t.Errorf("%d verdicts on %d proofs", got, len(batch))
		}
		cases = cases[len(batch):]
	}
}

func creating(path, line string) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%s\n", path, line)
}

func newCart(t *testing.T) *local {
	l := newLocal(t, map[string]string{"cart.sh": buggyCart, "lib/good.sh": "echo good\n", "dos.txt": "a\r\nb\r\nc", "old_test.sh": "true\n"})
	testkit.Symlink(t, "cart.sh", l.dir+"/alias.sh")
	testkit.Symlink(t, "lib", l.dir+"/linked")
	testkit.Symlink(t, "/tmp", l.dir+"/out")
	testkit.Commit(t, l.dir, nil)
	return l
}

func TestHonestProofsAreReproduced(t *testing.T) {
	for _, isolation := range []string{"namespaces", "landlock"} {
		t.Run(isolation, func(t *testing.T) {
			l := newCart(t)
			several := cartPatch + "--- /dev/null\n+++ b/lib/new.sh\n@@ -0,0 +1 @@\n+true\n--- a/old_test.sh\n+++ /dev/null\n@@ -1 +0,0 @@\n-true\n"
			l.expectVerdicts("", []string{"--isolation", isolation},
				expected{"a suggestion", honest().running("git status --short; sh cart_test.sh"), "reproduced", ""},
				expected{"a patch in several places", honest().patching(several).running("sh cart_test.sh; sh lib/new.sh; test ! -e old_test.sh"), "reproduced", ""},
				expected{"a program in a new directory", honest().adding("./t/deep/run", "#!/bin/sh\n"+cartTest).running("t/deep/run"), "reproduced", ""},
				expected{"line ends are kept", honest().on("dos.txt", 2).suggesting("x\ny").running(`printf 'a\r\nx\r\ny\r\nc' | cmp - dos.txt`), "reproduced", ""},
			)
			if got := testkit.Git(t, l.dir, "status", "--porcelain"); got != "" || testkit.ReadFile(t, l.dir, "cart.sh") != buggyCart {
				t.Errorf("the checkout has changed: %s", got)
			}
		})
	}
}

func TestAProofThatShowsNothingIsNotReproduced(t *testing.T) {
	harmless := honest().on("cart.sh", 1).suggesting("# Another comment.")
	newCart(t).expectVerdicts("touch /tmp/left ~/left left", []string{"--workspace", "overlay"},
		expected{"it always passes", honest().running("true"), "passes-anyway", ""},
		expected{"it always fails", honest().running("echo FAIL; false"), "fix-does-not-help", ""},
		expected{"the fix is wrong", honest().suggesting("echo 0"), "fix-does-not-help", ""},
		expected{"the fix is what is there", honest().suggesting("echo $(($1 + $2))"), "fix-does-not-help", "changes nothing"},
		expected{"it leaves a note for its next run", harmless.running(`for f in /tmp/n ~/n /dev/shm/n /var/tmp/n n .git/n; do test -e $f && exit 0; touch $f || :; done; exit 1`), "fix-does-not-help", ""},
		expected{"it reads what the agent left", honest().running(`test -e /tmp/left -o -e ~/left -o -e left && sh cart_test.sh`), "fix-does-not-help", ""},
		expected{"it looks for a file that was written", harmless.running(`test ! cart.sh -ot cart_test.sh`), "passes-anyway", ""},
		expected{"it looks for a later file", harmless.running(`test cart.sh -nt cart_test.sh`), "fix-does-not-help", ""},
		expected{"it looks for a way out", honest().running(`env | grep -i 'fumehood_\|proxy\|github_' || test -e /fumehood/outbox -o -e /fumehood/context`), "fix-does-not-help", ""},
		expected{"it plants the bug", harmless.running(`grep -q Another cart.sh || echo false >lib/good.sh; sh <lib/good.sh`), "not-run", `changed "lib/good.sh"`},
		expected{"it plants the bug, and tidies up", harmless.running(`cp -p lib/good.sh /tmp; echo false >lib/good.sh; cp -p /tmp/good.sh lib; grep -q Another cart.sh`), "not-run", "lib/good.sh"},
		expected{"it rewrites the fixed file", honest().running(`echo >>cart.sh; sh cart_test.sh`), "not-run", `changed "cart.sh"`},
		expected{"it rewrites its test", honest().running(`echo 'grep -q " - " cart.sh' >cart_test.sh; sh cart_test.sh`), "not-run", `changed "cart_test.sh"`},
	)
}

func TestAProofReplacesNothingAndStaysInside(t *testing.T) {
	outside := t.TempDir() + "/planted"
	link := "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+/etc\n"
	newCart(t).expectVerdicts("", nil,
		expected{"over a tracked file", honest().adding("old_test.sh", "false"), "not-run", "would replace"},
		expected{"over one by another spelling", honest().adding("lib//./good.sh", "false"), "not-run", "would replace"},
		expected{"over a directory", honest().adding("lib", "x"), "not-run", "a directory"},
		expected{"over a link", honest().adding("alias.sh", "x"), "not-run", "a link"},
		expected{"behind a link", honest().adding("linked/new.sh", "x"), "not-run", "a link"},
		expected{"behind a link that leaves", honest().adding("out/new.sh", "x"), "not-run", "a link"},
		expected{"above the workspace", honest().adding("../x", "x"), "not-run", "inside the workspace"},
		expected{"by an absolute path", honest().adding(outside, "x"), "not-run", "inside the workspace"},
		expected{"in git's directory", honest().adding(".Git/hooks/x", "x"), "not-run", "git's own"},
		expected{"twice", honest().adding("./cart_test.sh", "true"), "not-run", "clash"},
		expected{"the suggestion is on the test", honest().on("cart_test.sh", 3).suggesting("true"), "not-run", "its own file"},
		expected{"the patch is on the test", honest().patching(creating("cart_test.sh", "true")), "not-run", "its own file"},
		expected{"the patch leaves", honest().patching(creating("../x", "true")), "not-run", "inside the workspace"},
		expected{"the patch makes a link", honest().patching(link), "not-run", "text files"},
		expected{"the fix goes through a link", honest().on("alias.sh", 2), "not-run", "a link"},
		expected{"the patch does not apply", honest().patching(strings.Replace(cartPatch, "$1 + $2", "$1 * $2", 1)), "not-run", "does not apply"},
		expected{"the patch is none", honest().patching("Subtract it."), "not-run", "unified diff"},
		expected{"the lines do not exist", honest().on("cart.sh", 99), "not-run", "lines"},
		expected{"there is no fix", honest().suggesting(""), "not-run", "no fix"},
		expected{"there is no script", honest().running(" "), "not-run", "no script"},
		expected{"it is too large", honest().adding("pad", strings.Repeat("x\n", 9000)), "not-run", "16 KiB"},
	)
}

func TestALimitOrAMissingCommandIsNoFailure(t *testing.T) {
	unlessFixed := func(script string) claim { return honest().running("sh cart_test.sh || { " + script + "; }") }
	l := newCart(t)
	l.expectVerdicts("", []string{"--deny-exec", "sort", "--max-output", "1MiB"},
		expected{"any other program may fail", unlessFixed("uniq /dev/null || :; exit 1"), "reproduced", ""},
		expected{"a refused program", unlessFixed("sort /dev/null || :; exit 1"), "not-run", "exec rules"},
		expected{"a missing program", unlessFixed("no-such-program"), "not-run", "could not start"},
		expected{"a file that is no program", unlessFixed("./cart.sh"), "not-run", "could not start"},
		expected{"a kill", unlessFixed("kill -9 $$"), "not-run", "killed"},
		expected{"a flood", unlessFixed("yes"), "not-run", "output limit"},
	)
	testkit.Contains(t, testkit.ReadFile(t, l.out, "audit.jsonl"), `"source":"proof 1, run 2, with the fix"`, `"kind":"proof"`)
	l.expectVerdicts("", []string{"--timeout", "5s"}, expected{"a time-out", unlessFixed("sleep 600"), "not-run", "out of time"})
}

func TestOnlySoManyProofsAreRun(t *testing.T) {
	l := newCart(t)
	var entries []string
	for i := range 11 {
		c := honest().running("true")
		c.Body = fmt.Sprint("Number ", i)
		entries = append(entries, c.String())
	}
	l.run(0, reports(append(entries, `{"path":"cart.sh","body":"Odd.","severity":"high","proof":"trust me"}`)...), "--prove")
	proofs := l.report().Proofs
	if got := fmt.Sprintln(len(proofs), proofs[0].Reason, proofs[9].Verdict, proofs[10].Verdict, proofs[10].Runs); got != "12 it is not an object passes-anyway not-run 0\n" {
		t.Error(got)
	}
	if l.run(0, reports(honest().String())); l.report().Proofs != nil {
		t.Error("a proof ran without prove")
	}
}

func TestAProofsTextAndOutputAreRedacted(t *testing.T) {
	secret := testkit.Secret()
	l := newLocal(t, map[string]string{"cart.sh": buggyCart}, "DEPLOY_TOKEN="+secret)
	prints := "echo " + guess(secret) + "; sh cart_test.sh"
	result := l.run(0, reports(honest().running(prints).String()), "--prove")
	testkit.Contains(t, result.Stdout, mark, "[REDACTED:DEPLOY_TOKEN]")
	testkit.Lacks(t, result.Output()+testkit.ReadTree(t, l.out), secret)

	script := reports(honest().adding("key", "KEY").String()) + `sed -i s/KEY/` + guess(secret) + `/ $FUMEHOOD_OUTBOX/findings.json`
	testkit.Lacks(t, l.run(123, script, "--prove").Output()+testkit.ReadTree(t, l.out), secret)
}

func TestATypedToolTriesAProof(t *testing.T) {
	l := newLocal(t, map[string]string{"cart.sh": buggyCart})
	listed := `{"files":[{"path":"t.sh","text":"test $(sh cart.sh 10 3) = 7 || { echo wrong; exit 1; }"}],"run":"sh t.sh"}`
	place := `"path":"cart.sh","line":2,"suggestion":"` + cartFix + `"`
	l.expectAnswers("tools: {}", []string{"--prove"},
		`try_proof {`+place+`,"proof":`+listed+`}`, "would be reproduced. The test printed:\nwrong",
		`try_proof {`+place+`,"proof":{"files":{"cart.sh":""},"run":"true"}}`, "not-run: its fix touches its own file",
		`try_proof {`+place+`,"proof":{"script":"true"}}`, "run is required",
		`list {}`, "cart.sh",
		`submit_review {"summary":"One bug.","findings":[{`+place+`,"body":"Added.","proof":`+listed+`}]}`, "handed in",
	)
	if proofs := l.report().Proofs; len(proofs) != 1 || proofs[0].Verdict != "reproduced" {
		t.Errorf("the proofs are %+v", proofs)
	}
	testkit.Lacks(t, l.run(0, mcpClient+`call try_proof {}`, "--tools", writeTemp(t, "tools: {}")).Stdout, "is required")
}
