// Package testkit drives the real fumehood binary from tests.
package testkit

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

var binary string

// Main builds the binary and runs the tests; call it from TestMain. If
// FUMEHOOD_TEST_BINARY names a binary, that one is tested instead.
func Main(m *testing.M) int {
	if binary = os.Getenv("FUMEHOOD_TEST_BINARY"); binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "fumehood-test-")
	if err == nil {
		defer os.RemoveAll(dir)
		err = build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "building fumehood:", err)
		return 1
	}
	return m.Run()
}

func build(dir string) error {
	binary = filepath.Join(dir, "fumehood")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", binary, ".")
	cmd.Dir = ModuleRoot()
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return os.Chmod(dir, 0o755) // some tests run it as another user
}

// Binary returns the path of the binary under test.
func Binary() string { return binary }

// ModuleRoot returns the root of this repository.
func ModuleRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Call is one invocation of the binary.
type Call struct {
	Args  []string
	Dir   string   // default: an empty directory
	Env   []string // added to an environment of only PATH and a fresh HOME and TMPDIR
	Stdin string
}

// Result is what a Call left.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Output returns both streams.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Command prepares the call, for a test that signals it or reads it live.
func (c Call) Command(t testing.TB) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(binary, c.Args...)
	if cmd.Dir = c.Dir; cmd.Dir == "" {
		cmd.Dir = t.TempDir()
	}
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}, c.Env...)
	if c.Stdin != "" {
		cmd.Stdin = strings.NewReader(c.Stdin)
	}
	return cmd
}

// Run makes the call and waits for it.
func (c Call) Run(t testing.TB) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := c.Command(t)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	var exit *exec.ExitError
	if err := cmd.Run(); err != nil && !errors.As(err, &exit) {
		t.Fatalf("fumehood %q: %v", c.Args, err)
	}
	return Result{Status: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

// Expect makes the call and ends the test unless it exits with status.
func (c Call) Expect(t testing.TB, status int) Result {
	t.Helper()
	r := c.Run(t)
	if r.Status != status {
		t.Fatalf("fumehood %q: exit status %d, want %d\nstdout:\n%s\nstderr:\n%s", c.Args, r.Status, status, r.Stdout, r.Stderr)
	}
	return r
}
