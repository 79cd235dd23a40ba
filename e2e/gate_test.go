//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestTheAuditTrail(t *testing.T) {
	l := newLocal(t, map[string]string{"s.sh": "#!/bin/sh\n/bin/echo 'a b'\nexit 3\n"})
	testkit.Contains(t, l.run(0, "./s.sh; git push origin; echo went on", "--deny-exec", "git push *").Output(), `deny-exec "git push *"`, "went on")
	testkit.Contains(t, testkit.Call{Args: []string{"audit", "show", l.out}}.Expect(t, 0).Stdout, "s.sh", `"a b"`, "refused")
	verify := testkit.Call{Args: []string{"audit", "verify", l.out}}
	verify.Expect(t, 0)
	log := testkit.ReadFile(t, l.out, "audit.jsonl")
	lines := strings.SplitAfter(log, "\n")
	for _, changed := range []string{strings.Replace(log, "a b", "a c", 1), strings.Replace(log, lines[3], "", 1), strings.Join(lines[:len(lines)-2], "")} {
		testkit.WriteFiles(t, l.out, map[string]string{"audit.jsonl": changed})
		verify.Expect(t, 1)
	}
}

func TestAlerts(t *testing.T) {
	l := newLocal(t, oneFile)
	const script = `unshare -U true; getent hosts nowhere.invalid; echo fine >$FUMEHOOD_OUTBOX/review.md`
	testkit.Contains(t, l.run(0, script).Stderr, "alert: refused system calls: unshare", "alert: attempts to reach the network directly: 127.0.0.1:53")
	testkit.Lacks(t, l.run(123, script, "--on-alert", "block").Stdout, "fine")
	testkit.Lacks(t, l.run(0, "git status; ls -l; id", "--on-alert", "block").Stderr, "alert")

	testkit.Symlink(t, "../../key", l.dir+"/link")
	testkit.Commit(t, l.dir, nil)
	testkit.Contains(t, l.run(0, "true").Stderr, "alert: links that leave the tree: link")
}

func TestTheApprover(t *testing.T) {
	l, dir := newLocal(t, map[string]string{"yes.sh": "#!/bin/sh\n"}), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"approver": "#!/bin/sh\ntee -a " + dir + "/asked | grep -q good\n"})
	const script = `/bin/echo good ran; /bin/echo bad ran; true`
	result := l.run(0, script, "--ask-exec", "echo", "--approver", dir+"/approver")
	testkit.Contains(t, result.Output(), "good ran", "not approved")
	testkit.Lacks(t, result.Stdout, "bad ran")
	testkit.Contains(t, testkit.ReadFile(t, dir, "asked"), `"args":["/bin/echo","bad","ran"]`, `"dir":"/workspace"`)
	testkit.Contains(t, testkit.ReadFile(t, l.out, "audit.jsonl"), `"kind":"approval"`, `"decision":"approved"`)
	secret := testkit.Secret()
	l.env = []string{"DEPLOY_TOKEN=" + secret}
	l.run(0, "/bin/echo "+guess(secret)+"; true", "--ask-exec", "echo", "--approver", dir+"/approver")
	testkit.Contains(t, testkit.ReadFile(t, dir, "asked"), `"args":["/bin/echo","[REDACTED:DEPLOY_TOKEN]"]`)
	testkit.Contains(t, l.run(125, script, "--ask-exec", "echo", "--approver", "./yes.sh").Stderr, "inside the checkout")

	alone := l.call(script, "--ask-exec", "echo").Command(t)
	alone.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // no terminal
	out, _ := alone.CombinedOutput()
	testkit.Contains(t, string(out), "not approved")
	testkit.Lacks(t, string(out), "good ran")
}

func TestOverlayChangesComeOutAsAPatch(t *testing.T) {
	secret := testkit.Secret()
	l := newLocal(t, map[string]string{"src/a.txt": "one\ntwo\n", "src/gone": "x\n", "kept": "k\n"}, "DEPLOY_TOKEN="+secret)
	overlay := []string{"--workspace", "overlay", "--writable", "src/**"}
	l.run(0, `sed -i s/two/three/ src/a.txt; rm src/gone; echo new >src/new; mkdir build; cp kept build/; git status --short`, overlay...)
	testkit.Git(t, l.dir, "apply", filepath.Join(l.out, "changes.patch"))
	testkit.Contains(t, testkit.Git(t, l.dir, "status", "--short"), "M src/a.txt\n D src/gone\n?? src/new")
	testkit.Git(t, l.dir, "checkout", "-q", ".")

	testkit.Contains(t, l.run(123, `echo x >>kept`, overlay...).Stderr, `"kept"`, `writable glob "kept"`)
	leak := `echo ` + guess(secret) + ` >src/a.txt; echo Fine. >$FUMEHOOD_OUTBOX/review.md`
	testkit.Contains(t, l.run(123, leak, overlay...).Stderr, "changes.patch holds the secret")
	testkit.Lacks(t, testkit.ReadTree(t, l.out), secret, "/review.md\nFine.")
	testkit.Contains(t, l.run(0, leak, append(overlay, "--on-secret", "redact")...).Stderr, "changes.patch has masks")
	testkit.Contains(t, testkit.ReadTree(t, l.out), "+[REDACTED:DEPLOY_TOKEN]", "/review.md\nFine.")
}

func TestGoTestRunsInAnOverlay(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the standard library")
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	l := newLocal(t, map[string]string{
		"go.mod":    "module demo\n",
		"a_test.go": "package demo\nimport (\"os\"; \"testing\")\nfunc TestA(t *testing.T) { if err := os.WriteFile(\"made\", nil, 0o644); err != nil { t.Fatal(err) } }\n",
	}, "PATH="+strings.TrimSpace(string(root))+"/bin:"+os.Getenv("PATH"))
	testkit.Contains(t, l.run(0, "go test -vet=off ./... && ls made", "--workspace", "overlay", "--on-alert", "block").Stdout, "ok  \tdemo")
}
