package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// peakVariable makes a test binary run its arguments and write their peak to a file.
const peakVariable = "FUMEHOOD_TEST_PEAK"

// MeasurePeak changes cmd, before it starts, so that peak can tell afterwards
// the most bytes that any one of its processes held.
//
// Linux starts a child's peak from its parent's, so a fresh process stands
// between cmd and the tests, which may have grown large.
func MeasurePeak(t testing.TB, cmd *exec.Cmd) (peak func() int64) {
	dir := t.TempDir()
	cmd.Args = append([]string{"measure", cmd.Path}, cmd.Args[1:]...)
	cmd.Path, cmd.Env = "/proc/self/exe", append(cmd.Environ(), peakVariable+"="+filepath.Join(dir, "peak"))
	return func() int64 {
		t.Helper()
		bytes, err := strconv.ParseInt(ReadFile(t, dir, "peak"), 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		return bytes
	}
}

func init() {
	file := os.Getenv(peakVariable)
	if file == "" {
		return
	}
	os.Unsetenv(peakVariable)
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := cmd.Run()
	if cmd.ProcessState != nil {
		err = os.WriteFile(file, fmt.Append(nil, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss<<10), 0o600)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(cmd.ProcessState.ExitCode())
}
