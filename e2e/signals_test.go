//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// started runs the call until it has printed a line.
func started(t *testing.T, call testkit.Call) (cmd *exec.Cmd, rest func() string) {
	t.Helper()
	cmd = call.Command(t)
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(pipe)
	if _, err := output.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return cmd, func() string {
		text, _ := io.ReadAll(output)
		_ = cmd.Wait()
		return string(text)
	}
}

func waitUntilGone(t *testing.T, mark string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		if !slices.ContainsFunc(lines, func(name string) bool { line, _ := os.ReadFile(name); return strings.Contains(string(line), mark) }) {
			return
		} else if time.Now().After(deadline) {
			t.Fatal("a process outlived the run")
		}
	}
}

func TestSignals(t *testing.T) {
	l := newLocal(t, oneFile)
	for _, isolation := range []string{"namespaces", "landlock"} {
		for sig, want := range map[syscall.Signal]string{syscall.SIGTERM: "bye\n7", syscall.SIGINT: "bye\n7", syscall.SIGKILL: "-1"} {
			mark := testkit.Secret()
			cmd, rest := started(t, l.call(`setsid bash -c "exec -a `+mark+` sleep 600" & trap 'echo bye; exit 7' TERM; echo ready; while :; do sleep 0.01; done`, "--isolation", isolation))
			if err := cmd.Process.Signal(sig); err != nil {
				t.Fatal(err)
			}
			if got := rest() + fmt.Sprint(cmd.ProcessState.ExitCode()); got != want {
				t.Errorf("%s, %v: got %q, want %q", isolation, sig, got, want)
			}
			waitUntilGone(t, mark)
		}
	}
}

func TestAKilledRunLeavesTheCheckoutAsItWas(t *testing.T) {
	l := newLocal(t, oneFile)
	before := testkit.ReadTree(t, l.dir)
	for _, flags := range [][]string{{"--scratch", "build"}, {"--workspace", "overlay", "--writable", "**"}, {"--isolation", "landlock"}} {
		mark := testkit.Secret()
		cmd, rest := started(t, l.call(`: `+mark+`; while :; do echo two >a.txt; echo x >build/new; git add -A; echo tried; done 2>/dev/null`, flags...))
		_ = cmd.Process.Kill()
		rest()
		waitUntilGone(t, mark)
		if _, err := os.Lstat(l.dir + "/build"); err == nil || testkit.ReadTree(t, l.dir) != before {
			t.Errorf("%s: the checkout changed", flags)
		}
	}
}

func TestAnInitThatDoesNotAnswerIsKilled(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out the supervisor's patience")
	}
	l, mark := newLocal(t, oneFile), testkit.Secret()
	cmd, rest := started(t, l.call("echo ready; exec -a "+mark+" sleep 600"))
	if first := sandboxed(cmd.Process.Pid, 1); first == nil || first.Signal(syscall.SIGSTOP) != nil {
		t.Fatal("init could not be stopped")
	}
	_ = cmd.Process.Signal(syscall.SIGTERM)
	rest()
	waitUntilGone(t, mark)
	testkit.Contains(t, l.report().Reason, "cancelled")
}

// A runner kills a cancelled step, so neither the command nor GitHub may hold
// the revoking of tokens up.
func TestTokensAreRevokedThoughNothingCooperates(t *testing.T) {
	h := newHosted(t, false, nil, nil)
	app := h.hub.InstallApp(fakegithub.Permissions{"contents": "write", "pull_requests": "write"})
	h.extra = append(app.Env(), "GITHUB_TOKEN=")
	cmd, rest := started(t, h.again().call("trap '' TERM INT; echo ready; sleep 3600"))
	h.hub.Inject(fakegithub.Fault{Path: "/comments", Times: -1, Effect: fakegithub.Slow(time.Hour)})
	_ = cmd.Process.Signal(syscall.SIGINT)
	rest()
	expectRevoked(t, app.Minted(), 2)
	testkit.Contains(t, fmt.Sprint(h.report().Notes), "an earlier review may still look current")
}
