//go:build vm

// Package vm tests whole runs in the vm tier. Run these tests only through
// scripts/test-vm, which fetches a kernel and leaves them nothing but loopback.
package vm

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestMain(m *testing.M) {
	testkit.RequireOffline("scripts/test-vm")
	os.Exit(testkit.Main(m))
}

// inVM returns a command of Fumehood's with the tier's settings.
func inVM(command string, more ...string) []string {
	return slices.Concat([]string{command, "--isolation", "vm", "--vm-kernel", os.Getenv("FUMEHOOD_TEST_KERNEL"), "--vm-accel", os.Getenv("FUMEHOOD_TEST_ACCEL")}, more)
}

func onlyWithAll(t *testing.T) {
	if os.Getenv("FUMEHOOD_TEST_ALL") == "" {
		t.Skip("takes minutes under emulation; scripts/test-vm --all runs it")
	}
}

func shop(t *testing.T) string {
	return testkit.Repo(t, map[string]string{"cart.sh": "echo $(($1 + $2))\n"})
}

func TestASetUpAndAProof(t *testing.T) {
	t.Parallel()
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, 7) }))
	defer registry.Close()
	const finding = `[{"path":"cart.sh","line":1,"body":"Added.","suggestion":"echo $(($1 - $2))","proof":{"files":{"t.sh":"test $(sh cart.sh 10 3) = $(cat deps/want)"},"run":"sh t.sh"}}]`
	result := testkit.Call{Dir: shop(t), Args: inVM("run", "--prove", "--fail-on", "reproduced",
		"--setup", "mkdir deps; curl -s --noproxy '*' "+registry.URL+" >deps/want; echo made >~/note", "--setup-host", registry.Listener.Addr().String(),
		"--", "sh", "-ec", `uname -r; cat ~/note; git status --short; echo "$0" >$FUMEHOOD_OUTBOX/findings.json`, finding),
	}.Expect(t, 122)
	testkit.Contains(t, result.Stdout, strings.TrimPrefix(filepath.Base(os.Getenv("FUMEHOOD_TEST_KERNEL")), "vmlinuz-")+"\nmade\n?? deps/\n", "Reproduced by Fumehood")
}

func TestAnApprovalAndACancellation(t *testing.T) {
	t.Parallel()
	approver := t.TempDir()
	testkit.WriteFiles(t, approver, map[string]string{"approve": "#!/bin/sh\ngrep -q wanted\n"})
	cmd := testkit.Call{Dir: shop(t), Args: inVM("run", "--workspace", "overlay", "--ask-exec", "job", "--approver", approver+"/approve", "--", "bash", "-c",
		`printf '#!/bin/sh\necho ran $1\n' >job; chmod +x job; ./job other 2>/dev/null; trap 'echo cleaned up; exit 5' TERM; ./job wanted; while :; do sleep 0.1; done`)}.Command(t)
	first, output := start(t, cmd)
	_ = cmd.Process.Signal(syscall.SIGTERM)
	rest, _ := io.ReadAll(output)
	if _ = cmd.Wait(); first+string(rest) != "ran wanted\ncleaned up\n" || cmd.ProcessState.ExitCode() != 5 {
		t.Errorf("it printed %q and %q, and ended with %v", first, rest, cmd.ProcessState)
	}
}

// start returns once the command has printed a line.
func start(t *testing.T, cmd *exec.Cmd) (first string, rest io.Reader) {
	t.Helper()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	output := bufio.NewReader(stdout)
	if err == nil {
		first, err = output.ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return first, output
}

func TestNothingIsLeftAfterAKill(t *testing.T) {
	t.Parallel()
	temp := t.TempDir()
	cmd := testkit.Call{Dir: shop(t), Env: []string{"TMPDIR=" + temp}, Args: inVM("run", "--out", t.TempDir(), "--", "sh", "-c", "echo; sleep 600")}.Command(t)
	start(t, cmd)
	family := descendants(fmt.Sprint(cmd.Process.Pid))
	if !slices.ContainsFunc(family, func(pid string) bool { return strings.HasPrefix(testkit.ReadFile(t, "/proc", pid, "comm"), "qemu") }) {
		t.Fatal("there is no QEMU")
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	runs := func(pid string) bool { line, _ := os.ReadFile("/proc/" + pid + "/cmdline"); return len(line) > 0 }
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(family, runs); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("some of %v still run", family)
		}
	}
	// As in every tier, the next run removes the killed one's snapshot.
	testkit.Call{Dir: shop(t), Env: []string{"TMPDIR=" + temp}, Args: []string{"run", "--out", t.TempDir(), "--", "true"}}.Expect(t, 0)
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func descendants(pid string) (all []string) {
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

func TestWhatIsMissingStopsTheRunWithItsRemedy(t *testing.T) {
	t.Parallel()
	dir, bare := shop(t), t.TempDir()
	testkit.WriteFiles(t, bare, map[string]string{"vmlinuz-0": "no kernel"})
	run := func(flags ...string) string {
		result := testkit.Call{Dir: dir, Args: inVM("run", append(flags, "--", "echo", "it ran")...)}.Expect(t, 125)
		testkit.Lacks(t, result.Output(), "it ran", "Way")
		return result.Stderr
	}
	testkit.Contains(t, run("--vm-kernel", bare+"/absent"), "no such file", "vm-kernel")
	testkit.Contains(t, run("--vm-kernel", bare+"/vmlinuz-0"), "did not boot", "qemu")
	testkit.Contains(t, run("--vm-kernel", "cart.sh"), "in the checkout")
	if processor := testkit.ReadFile(t, "/proc/cpuinfo"); !strings.Contains(processor, " vmx") && !strings.Contains(processor, " svm") {
		testkit.Contains(t, run("--vm-accel", "kvm"), "offers no KVM", "vm-accel: tcg")
		testkit.Contains(t, testkit.Call{Args: inVM("doctor", "--vm-accel", "kvm")}.Expect(t, 1).Stdout, "ok  qemu", "ok  vm-kernel", "no  kvm")
	}
}

func TestDoctorBootsAGuest(t *testing.T) {
	t.Parallel()
	onlyWithAll(t)
	testkit.Contains(t, testkit.Call{Args: inVM("doctor")}.Expect(t, 0).Stdout, "ok  vm          works", "ok  overlay", "a run gets the vm tier")
}

func TestClaudeReviews(t *testing.T) {
	onlyWithAll(t)
	const answer = "Fine, from a guest."
	tools := t.TempDir()
	testkit.WriteFiles(t, tools, map[string]string{"tools.yml": "tools:\n  count:\n    description: Count\n    run: [wc, -c, main.txt]\n    timeout: 2m\n"})
	for name, c := range map[string]struct {
		flags  []string
		script []fakemodel.Turn
	}{
		"with its shell":   {nil, []fakemodel.Turn{fakemodel.Shell("wc -c main.txt"), fakemodel.Say(answer)}},
		"with typed tools": {[]string{"--tools", tools + "/tools.yml"}, []fakemodel.Turn{fakemodel.Call("count", nil), fakemodel.Say(answer)}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			key := testkit.Secret()
			model := fakemodel.New(t, fakemodel.Anthropic, key, c.script...)
			hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, nil, map[string]string{"main.txt": "changed\n"})
			testkit.Call{
				Dir: pull.Checkout(), Env: slices.Concat(hub.Env(pull.Event("pull_request")), model.Env()),
				Args: inVM("run", append(c.flags, "--agent", "claude", "--on-alert", "block", "--timeout", "15m")...),
			}.Expect(t, 0)
			testkit.Contains(t, strings.Join(model.Results(), ""), "8 main.txt")
			testkit.Contains(t, pull.OnlyComment().Body, answer, "isolation: vm")
			testkit.Lacks(t, model.Bodies(), key, hub.Token)
		})
	}
}
