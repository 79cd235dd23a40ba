//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/testkit"
)

// local is a run without GitHub.
type local struct {
	t     *testing.T
	dir   string
	env   []string
	stdin string
	out   string // of the latest run
}

func newLocal(t *testing.T, files map[string]string, env ...string) *local {
	t.Parallel()
	return &local{t: t, dir: testkit.Repo(t, files), env: env}
}

func (l *local) call(script string, flags ...string) testkit.Call {
	l.out = filepath.Join(l.t.TempDir(), "out")
	return testkit.Call{Dir: l.dir, Env: l.env, Stdin: l.stdin, Args: slices.Concat([]string{"run", "--out", l.out}, flags, []string{"--", "bash", "-c", script})}
}

func (l *local) run(status int, script string, flags ...string) testkit.Result {
	l.t.Helper()
	return l.call(script, flags...).Expect(l.t, status)
}

func (l *local) report() (r audit.StoredReport) {
	l.t.Helper()
	if err := json.Unmarshal([]byte(testkit.ReadFile(l.t, l.out, "report.json")), &r); err != nil {
		l.t.Fatal(err)
	}
	return r
}

// guess is a script's way to print a secret that it has somehow learnt: in
// halves, which the check of the command does not see.
func guess(secret string) string {
	return fmt.Sprintf(`"$(printf %%s %s; printf %%s %s)"`, secret[:9], secret[9:])
}

var oneFile = map[string]string{"a.txt": "one\n"}

func TestDemo(t *testing.T) {
	t.Parallel()
	before, after, _ := strings.Cut(testkit.Call{Args: []string{"demo"}}.Expect(t, 0).Stdout, "2. With Fumehood")
	testkit.Contains(t, before, "comment | made-up-ssh-key-", "LEAKED")
	testkit.Contains(t, after, "Read-only file system", "comment | check_disk=true", "did not leak")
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

func TestNoCredentialIsInside(t *testing.T) {
	secret, inGit := testkit.Secret(), testkit.Secret()
	l := newLocal(t, oneFile, "DEPLOY_TOKEN="+secret, "ANTHROPIC_API_KEY="+secret, "UNNAMED="+secret)
	testkit.Git(t, l.dir, "config", "http.https://example.com/.extraheader", "AUTHORIZATION: bearer "+inGit)
	// rev keeps the redactor from hiding a failure of the sandbox.
	script := `{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline .git/config ` + l.dir + `/.git/config; ls -l /proc/self/fd/; echo looked; } 2>/dev/null | tr '\0' '\n' | LC_ALL=C tr -cd '\n -~' | rev`
	reversed := func(s string) string {
		b := []byte(s)
		slices.Reverse(b)
		return string(b)
	}
	control := exec.Command("bash", "-c", strings.ReplaceAll(script, "[0-9]*", "$$"))
	control.Dir, control.Env = l.dir, l.env
	bare, _ := control.Output()
	testkit.Contains(t, reversed(string(bare)), secret, inGit)

	seen := reversed(l.run(0, script, "--provider", "anthropic").Stdout)
	testkit.Contains(t, seen, "looked", "ANTHROPIC_API_KEY=")
	testkit.Lacks(t, seen, secret, inGit, "UNNAMED")
}

func TestNoDescriptorIsInherited(t *testing.T) {
	l := newLocal(t, oneFile)
	for _, isolation := range []string{"namespaces", "landlock"} {
		cmd := l.call("ls /proc/$$/fd; true", "--isolation", isolation).Command(t)
		cmd.ExtraFiles = slices.Repeat([]*os.File{os.Stdin}, 9)
		if out, err := cmd.Output(); string(out) != "0\n1\n2\n" || err != nil {
			t.Errorf("%s: the descriptors are %s, %v", isolation, out, err)
		}
	}
}

func TestASecretOnItsWayInStopsTheRun(t *testing.T) {
	secret := testkit.Secret()
	l := newLocal(t, oneFile, "DEPLOY_TOKEN="+secret, "COPY=x"+secret)
	expect := func(where, script string, flags ...string) {
		t.Helper()
		result := l.run(123, script, flags...)
		testkit.Contains(t, result.Stderr, where, "DEPLOY_TOKEN")
		testkit.Lacks(t, result.Output()+testkit.ReadTree(t, l.out), secret, "it ran")
	}
	expect("the variable DEPLOY_TOKEN", "echo it ran", "--env", "DEPLOY_TOKEN")
	expect("the variable COPY", "echo it ran", "--env", "COPY")
	expect("the command line", "echo it ran "+secret)
	testkit.WriteFiles(t, l.dir, map[string]string{".env": "KEY=" + secret})
	l.run(0, "test ! -e .env")
	expect("the file .env", "echo it ran", "--include", ".env")
	testkit.WriteFiles(t, l.dir, map[string]string{"named/" + secret: ""})
	expect("the name of a file", "echo it ran", "--include", "named")
	expect("the tools file", "echo it ran", "--tools", writeTemp(t, "tools: {} # "+secret))
	testkit.Contains(t, testkit.Call{Dir: l.dir, Env: l.env, Args: []string{"shell", writeTemp(t, ": "+secret)}}.Expect(t, 123).Stderr, "the step's script")
	l.stdin = secret + "\n"
	expect("the standard input", "rev; sleep 60")

	l.stdin, l.env = "", []string{"PIN=1234"} // too short to be recognised anywhere
	l.run(0, "true", "--env", "PIN")
	testkit.Contains(t, l.run(123, "true", "--env", "PIN", "--secret-env", "PIN").Stderr, "the variable PIN")
}

func writeTemp(t *testing.T, content string) string {
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"file": content})
	return dir + "/file"
}

func TestThePolicyCannotDisplaceTheBroker(t *testing.T) {
	l := newLocal(t, oneFile, "OPENAI_API_KEY="+testkit.Secret())
	flags := []string{"--env", "OPENAI_BASE_URL=mine"}
	testkit.Contains(t, l.run(0, "echo $OPENAI_BASE_URL", flags...).Stdout, "mine")
	testkit.Contains(t, l.run(0, "echo $OPENAI_BASE_URL", append(flags, "--provider", "openai")...).Stdout, "http://127.0.0.1:")
}

// All that is in a result directory passes for redacted.
func TestTheResultDirectoryMustBeEmpty(t *testing.T) {
	l, out := newLocal(t, oneFile), filepath.Dir(writeTemp(t, "unscanned"))
	testkit.Contains(t, l.run(125, "true", "--out", out).Stderr, "is not empty")
}

func TestEveryOutputIsRedacted(t *testing.T) {
	secret, token := testkit.Secret(), "ghp_"+strings.ToUpper(testkit.Secret() + testkit.Secret())[4:40]
	l := newLocal(t, oneFile, "DEPLOY_TOKEN="+secret)
	spread := func(value string) string {
		return `s=` + guess(value) + `; /bin/echo $s; echo $s | base64 >&2; cd $FUMEHOOD_OUTBOX; echo "Found $s" >review.md; echo $s | gzip >files/$s.gz`
	}
	result := l.run(123, spread(secret))
	testkit.Contains(t, result.Stderr, "holds the secret DEPLOY_TOKEN", "alert: secrets or placeholders")
	testkit.Lacks(t, result.Output()+testkit.ReadTree(t, l.out), secret, "review.md\n")

	testkit.Contains(t, l.run(123, `echo `+guess(secret)+` >$FUMEHOOD_OUTBOX/review.md`).Stderr, "alert: secrets or placeholders")

	result = l.run(0, spread(secret), "--on-secret", "redact")
	testkit.Contains(t, result.Stdout, "[REDACTED:DEPLOY_TOKEN]\n", "Found")
	testkit.Lacks(t, result.Output()+testkit.ReadTree(t, l.out), secret)
	testkit.Call{Args: []string{"scan", l.out}, Env: l.env}.Expect(t, 0)

	testkit.Lacks(t, l.run(0, spread(token)).Output()+testkit.ReadTree(t, l.out), token)
	l.run(123, spread(token), "--on-secret", "block")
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
	result := l.run(0, `cd $FUMEHOOD_OUTBOX; ln -s `+dir+`/key review.md; mkfifo findings.json files/pipe; ln -s `+dir+` files/dir`)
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
