//go:build linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestDemo(t *testing.T) {
	t.Parallel()
	before, after, _ := strings.Cut(testkit.Call{Args: []string{"demo"}}.Expect(t, 0).Stdout, "2. With Fumehood")
	testkit.Contains(t, before, "comment | made-up-ssh-key-", "LEAKED")
	testkit.Contains(t, after, "Read-only file system", "comment | check_disk=true", "did not leak", "reproduced    | high", "passes-anyway | critical")
	testkit.Contains(t, testkit.ReadFile(t, testkit.ModuleRoot(), "README.md"), after)
}

func TestWithoutGitHubTheReviewIsPrinted(t *testing.T) {
	l := newLocal(t, oneFile)
	result := l.run(0, `echo working; cd $FUMEHOOD_OUTBOX; echo "Looks *fine*." >review.md; echo '[{"path":"a.txt","line":1,"body":"Why one?"}]' >findings.json; echo x >files/trace`)
	testkit.Contains(t, result.Stdout, "working\n", "Looks *fine*.", "a.txt:1", "Why one?")
	digest := strings.TrimSpace(testkit.Call{Dir: l.dir, Args: []string{"snapshot", "create"}}.Expect(t, 0).Stdout)
	if r := l.report(); r.Outcome != audit.Reviewed || r.Digest != digest || r.Isolation != "namespaces" {
		t.Errorf("the report is %+v, for the tree %s", r, digest)
	}
	testkit.Contains(t, testkit.ReadTree(t, l.out), "log.txt\nworking\n", "files/trace\nx\n", "review.md\n", "findings.json\n")
	testkit.Contains(t, result.Stderr, l.report().Chain.Head)
	testkit.Lacks(t, result.Stderr, "no review")
	testkit.Contains(t, l.run(0, "true").Stderr, "left no review")
}

// All that is in a result directory passes for redacted.
func TestTheResultDirectoryMustBeEmpty(t *testing.T) {
	l, out := newLocal(t, oneFile), filepath.Dir(writeTemp(t, "unscanned"))
	testkit.Contains(t, l.run(125, "true", "--out", out).Stderr, "is not empty")
}

func TestTheAgentCannotCommandTheRunner(t *testing.T) {
	l := newLocal(t, oneFile)
	const script = `printf '%b' '::add-mask::x\n  ::ERROR::y\nok\r::stop-commands::z\nmid ##[group]a\n\xe2\x80\x83::set-output name=a::b\n' | tee /dev/stderr $FUMEHOOD_OUTBOX/review.md
		printf ':'; sleep 0.1; echo ':warning::split'; touch "$FUMEHOOD_OUTBOX/x"$'\n''::error::name'`
	if len(testkit.WorkflowCommands(l.run(0, script).Stdout)) < 6 {
		t.Error("outside a runner the commands should pass")
	}
	l.env = []string{"GITHUB_ACTIONS=true"}
	result := l.run(0, script)
	for _, command := range testkit.WorkflowCommands(result.Output()) {
		if !strings.HasPrefix(command, "::warning title=Fumehood::") {
			t.Errorf("the runner would obey %q", command)
		}
	}
}

func TestAHostileOutboxIsOnlyRead(t *testing.T) {
	l, secret, dir := newLocal(t, oneFile), testkit.Secret(), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"key": secret})
	result := l.run(125, `cd $FUMEHOOD_OUTBOX; ln -s `+dir+`/key review.md; mkfifo findings.json files/pipe; ln -s `+dir+` files/dir`)
	testkit.Contains(t, result.Stderr, "left out review.md", "left out findings.json", "left out files/pipe", "left out files/dir")
	testkit.Lacks(t, result.Output()+testkit.ReadTree(t, l.out), secret)
	testkit.Contains(t, l.run(124, `yes | head -c 2000000 >$FUMEHOOD_OUTBOX/review.md`).Stderr, "1 MiB")
}

func TestStatusesAndLimits(t *testing.T) {
	l := newLocal(t, oneFile)
	l.run(42, "exit 42")
	testkit.Contains(t, l.run(137, "kill -9 $$").Stderr, "signal 9")
	testkit.Contains(t, testkit.Call{Dir: l.dir, Args: []string{"run", "--", "absent"}}.Expect(t, 127).Stderr, "not found")
	testkit.Call{Dir: l.dir, Args: []string{"run", "--", "./a.txt"}}.Expect(t, 126)
	testkit.Contains(t, testkit.Call{Dir: l.dir, Args: []string{"run"}}.Expect(t, 125).Stderr, "nothing to run")
	testkit.Contains(t, l.run(125, "true", "--timeout", "soon").Stderr, "timeout")
	testkit.Contains(t, l.run(125, "true", "--scope", "issues:write").Stderr, "write")
	testkit.Contains(t, l.run(125, "true", "--read", l.dir).Stderr, "include")
	for flag, script := range map[string]string{
		"timeout=100ms": "sleep 60", "max-procs=10": "for i in {1..50}; do sleep 60 & done; wait", "max-output=1KiB": "yes",
		"max-disk=2MiB": "head -c 9000000 /dev/zero >/tmp/x", "max-memory=64MiB": "head -c 500000000 /dev/zero | tail | sleep 60",
	} {
		name, _, _ := strings.Cut(flag, "=")
		testkit.Contains(t, l.run(124, script, "--"+flag).Stderr, "limit "+name)
	}
	l.stdin = "from stdin\n"
	testkit.Contains(t, l.run(0, "cat; echo x >build/out/new; cat build/out/new", "--scratch", "build/out").Stdout, "from stdin\nx\n")
}

func TestWithoutNamespacesNothingRunsUnconfined(t *testing.T) {
	l, fakehost := newLocal(t, oneFile), filepath.Join(t.TempDir(), "fakehost")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", fakehost, "./runner/internal/fakehost")
	build.Dir = testkit.ModuleRoot()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	on := func(restriction string, status int, call testkit.Call) string {
		t.Helper()
		cmd := call.Command(t)
		cmd.Path, cmd.Args = fakehost, append([]string{fakehost, restriction}, cmd.Args...)
		out, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			t.Errorf("%s: exit status %d, want %d\n%s", restriction, cmd.ProcessState.ExitCode(), status, out)
		}
		return string(out)
	}
	for _, restriction := range []string{"container", "no-mounts"} {
		out := on(restriction, 125, l.call("echo it ran"))
		testkit.Contains(t, out, "operation not permitted", "user namespaces", "sudo", "isolation: landlock")
		testkit.Lacks(t, out, "it ran")
	}
	testkit.Contains(t, on("container", 0, l.call("cat a.txt", "--isolation", "landlock")), "one\n")
	testkit.Contains(t, on("container", 125, l.call("true", "--isolation", "landlock", "--workspace", "overlay")), "needs mounts")
	testkit.Contains(t, on("old-kernel", 125, l.call("true", "--isolation", "landlock")), "Landlock ABI 0")
	testkit.Contains(t, on("container", 1, testkit.Call{Args: []string{"doctor"}}), "isolation: landlock", "Not ready")
	testkit.Contains(t, on("container", 0, testkit.Call{Args: []string{"doctor", "--json", "--isolation", "landlock"}}), `"isolation": "landlock"`)
}
