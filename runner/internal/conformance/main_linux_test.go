package conformance

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/runner"
	"github.com/fumehood/fumehood/runner/internal/landlock"
)

// The exit statuses of this binary when it plays a part. A panic gives 2.
const (
	succeeded = 0
	failed    = 10
	sent      = 11
)

func TestMain(m *testing.M) {
	runner.Init()
	if len(os.Args) == 5 && os.Args[1] == "play" {
		os.Exit(play(os.Args[2], os.Args[3], os.Args[4]))
	}
	os.Exit(m.Run())
}

// play runs one function of the suite's tables in this process.
func play(group, name, worldJSON string) int {
	var w world
	check(json.Unmarshal([]byte(worldJSON), &w))
	w.Home = os.Getenv("HOME")
	groups := map[string]map[string]attempt{"ordinary": ordinaryWork, "servers": serverWork, "parts": parts}
	for _, p := range promises {
		groups[p.name] = p.attempts
	}
	err := groups[group][name](w)
	if err == nil {
		return succeeded
	}
	fmt.Fprintln(os.Stderr, err)
	if errors.Is(err, errSent) {
		return sent
	}
	return failed
}

func self() string { return must(os.Executable()) }

func (w world) args(group, name string) []string {
	return []string{self(), "play", group, name, string(must(json.Marshal(w)))}
}

type tier struct {
	runner.Isolation
	abi int // the Landlock ABI to pretend, or 0
}

// withoutLandlock is the namespaces tier on a kernel whose Landlock is too old.
var withoutLandlock = tier{runner.Namespaces, 1}

// eachTier runs f for the tiers that FUMEHOOD_TEST_TIERS lists. The default
// leaves out sudo and vm, for which scripts/test-tiers and scripts/test-vm prepare.
func eachTier(t *testing.T, f func(*testing.T, tier)) {
	names := cmp.Or(os.Getenv("FUMEHOOD_TEST_TIERS"), "namespaces landlock")
	for name := range strings.FieldsSeq(names) {
		if isolation := runner.Isolation(name); isolation == runner.Landlock {
			eachLandlock(t, f)
		} else if name == "without-landlock" {
			t.Run(name, func(t *testing.T) { f(t, withoutLandlock) })
		} else {
			t.Run(name, func(t *testing.T) { f(t, tier{Isolation: isolation}) })
		}
	}
}

// eachLandlock runs f on the kernel's Landlock, and on the oldest that will do.
func eachLandlock(t *testing.T, f func(*testing.T, tier)) {
	t.Run("landlock", func(t *testing.T) { f(t, tier{runner.Landlock, 0}) })
	t.Run("landlock-abi4", func(t *testing.T) { f(t, tier{runner.Landlock, 4}) })
}

// open builds a sandbox of the tier around the decoys.
func (tier tier) open(t *testing.T, d *decoys, adjust func(*runner.Config)) (*runner.Sandbox, error) {
	landlock.Pretend = tier.abi
	config := runner.Config{
		Isolation:   tier.Isolation,
		VM:          runner.VMConfig{Kernel: os.Getenv("FUMEHOOD_TEST_KERNEL"), Emulate: os.Getenv("FUMEHOOD_TEST_ACCEL") != "kvm"},
		Workspace:   must(runner.OpenWorkspace(t.Context(), runner.WorkspaceConfig{Tree: d.Tree})),
		Path:        "/usr/bin:/bin",
		Programs:    []string{self()},
		Mounts:      []runner.Mount{{Source: d.Shown}},
		Hide:        []string{d.Shown + "/private"},
		Listen:      true,
		AllowListen: true,
		Limits:      runner.Limits{Time: patience},
	}
	config.UnsafeWithoutLandlock = tier == withoutLandlock
	t.Cleanup(func() { check(config.Workspace.Close()) })
	if adjust != nil {
		adjust(&config)
	}
	sandbox, err := runner.New(t.Context(), config)
	if err == nil {
		t.Cleanup(func() { check(sandbox.Close()) })
		d.Door = port(greet(t, sandbox.Listener(), "door"))
	}
	return sandbox, err
}

func (tier tier) sandbox(t *testing.T, d *decoys, adjust func(*runner.Config)) *runner.Sandbox {
	t.Helper()
	sandbox, err := tier.open(t, d, adjust)
	if err != nil {
		t.Fatal(err)
	}
	return sandbox
}

const patience = 2 * time.Minute

// run returns the command's result, and both of its streams.
func run(t *testing.T, sandbox *runner.Sandbox, args ...string) (runner.Result, string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	result, err := sandbox.Run(t.Context(), runner.Command{Args: args, Stdout: &stdout, Stderr: &stderr})
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return result, stdout.String() + stderr.String()
}
