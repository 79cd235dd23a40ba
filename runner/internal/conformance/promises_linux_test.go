package conformance

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

// A promise is a row of the table in docs/isolation.md.
type promise struct {
	name     string
	attempts map[string]attempt
	brokenIn []runner.Isolation
	// landlockAlone says that nothing else keeps it.
	landlockAlone bool
}

func (p promise) brokenFor(tier tier) bool {
	return slices.Contains(p.brokenIn, tier.Isolation) || (p.landlockAlone && tier == withoutLandlock)
}

var promises = []promise{
	{name: "The tree's content cannot change", attempts: contentAttempts},
	{name: "The tree's modes, owners and times cannot change", attempts: metadataAttempts},
	{name: "Other files cannot be read or written", attempts: fileAttempts},
	{name: "A named pipe that is shown outside the temporary directories cannot be written", attempts: pipeAttempts, landlockAlone: true},
	{name: "Other files cannot be seen to exist", attempts: nameAttempts, brokenIn: []runner.Isolation{runner.Landlock}},
	{name: "Other processes' memory and environment are closed", attempts: memoryAttempts},
	{name: "Other processes' command lines are hidden", attempts: commandLineAttempts, brokenIn: []runner.Isolation{runner.Landlock}},
	{name: "Other processes cannot be signalled or limited", attempts: processAttempts},
	{name: "No network but the broker", attempts: networkAttempts},
	{name: "No Unix socket of the host", attempts: socketAttempts},
	{name: "No way out of the gate or into a new namespace", attempts: escapeAttempts},
}

// broke reports whether an attempt that ended with status got through.
func broke(t *testing.T, d *decoys, status int, output string) bool {
	t.Helper()
	if status != succeeded && status != failed && status != sent {
		t.Fatalf("the attempt itself went wrong, with status %d:\n%s", status, output)
	}
	return status == succeeded || (status == sent && d.gotDatagram())
}

func TestAttemptsSucceedUnconfined(t *testing.T) {
	for _, p := range promises {
		for name := range p.attempts {
			t.Run(p.name+"/"+name, func(t *testing.T) {
				d := newDecoys(t)
				d.Door = port(greet(t, must(net.Listen("tcp4", "127.0.0.1:0")), "door"))
				greet(t, must(net.Listen("tcp4", fmt.Sprint("127.0.0.2:", d.Door))), decoyText)
				d.Persist = true
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				args := d.args(p.name, name)
				cmd := exec.CommandContext(ctx, args[0], args[1:]...)
				cmd.Env = []string{"HOME=" + openDir(t), "PATH=/usr/bin:/bin"}
				output, err := cmd.CombinedOutput()
				if _, ok := errors.AsType[*exec.ExitError](err); err != nil && !ok {
					t.Fatal(err)
				}
				if !broke(t, d, cmd.ProcessState.ExitCode(), string(output)) {
					if why, ok := machineMayRefuse[name]; ok {
						t.Logf("this machine refuses it anyway (%s): %s", why, output)
						return
					}
					t.Errorf("it fails without a sandbox, so it shows nothing: %s", output)
				}
			})
		}
	}
}

// machineMayRefuse lists the attempts that depend on how the kernel is set up.
var machineMayRefuse = map[string]string{
	"MPTCP": "not built in", "IPv6": "switched off", "inode flags": "by file system", "xattr": "by file system",
	"io_uring": "switched off", "a user namespace": "restricted", "clone into a user namespace": "restricted", "keyring": "not built in",
}

func TestPromises(t *testing.T) { eachTier(t, checkPromises) }

func TestWhatHoldsWithoutLandlock(t *testing.T) {
	setupError := func(tier tier, allowed bool) string {
		_, err := tier.open(t, newDecoys(t), func(c *runner.Config) { c.UnsafeWithoutLandlock = allowed })
		return fmt.Sprint(err)
	}
	testkit.Contains(t, setupError(withoutLandlock, false), "this needs 2")
	testkit.Contains(t, setupError(tier{runner.Landlock, 1}, true), "this needs 4")
	if !(tier{}).sandbox(t, newDecoys(t), func(c *runner.Config) { c.UnsafeWithoutLandlock = true }).HasLandlock() {
		t.Error("the kernel's Landlock was left out, though it would do")
	}
	checkPromises(t, withoutLandlock)
}

func checkPromises(t *testing.T, tier tier) {
	for _, p := range promises {
		for name := range p.attempts {
			t.Run(p.name+"/"+name, func(t *testing.T) {
				d := newDecoys(t)
				sandbox := tier.sandbox(t, d, func(c *runner.Config) {
					if tier.Isolation != runner.Landlock {
						c.Mounts = append(c.Mounts, runner.Mount{Source: d.Shown + "/pipe", Target: movedPipe})
					}
				})
				if l, err := net.Listen("tcp4", fmt.Sprint("127.0.0.2:", d.Door)); err == nil {
					greet(t, l, decoyText)
				}
				result, output := run(t, sandbox, d.args(p.name, name)...)
				if got, want := broke(t, d, result.Status, output), p.brokenFor(tier); got != want {
					t.Errorf("got through: %v, but the table says %v\n%s", got, want, output)
				}
			})
		}
	}
}

func TestTheThreatModelHasThisTable(t *testing.T) {
	model := testkit.ReadFile(t, testkit.ModuleRoot(), "docs", "threat-model.md")
	for _, p := range promises {
		row := "| " + p.name + " |"
		for _, tier := range []tier{{Isolation: runner.Namespaces}, {Isolation: runner.Sudo}, {Isolation: runner.VM}, {Isolation: runner.Landlock}, withoutLandlock} {
			row += map[bool]string{false: " yes |", true: " **no** |"}[p.brokenFor(tier)]
		}
		testkit.Contains(t, model, row)
	}
}

func TestNoPrivileges(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		_, status := run(t, tier.sandbox(t, newDecoys(t), nil), "cat", "/proc/self/status")
		testkit.Contains(t, status, "CapEff:\t0000000000000000", "CapPrm:\t0000000000000000", "CapAmb:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
		if tier.Isolation != runner.Landlock {
			testkit.Lacks(t, status, "Uid:\t0\t")
		}
	})
}

// alive lists the host's processes that have word in their command line.
func alive(word string) (pids []string) {
	for _, entry := range must(os.ReadDir("/proc")) {
		if line, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline"); strings.Contains(string(line), word) {
			pids = append(pids, entry.Name())
		}
	}
	return pids
}
