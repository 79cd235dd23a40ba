//go:build unix

package carry

import (
	"os"
	"strings"
	"testing"
)

func load(t *testing.T) *State {
	t.Helper()
	s, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestStateLastsForOneJob(t *testing.T) {
	t.Setenv("RUNNER_TEMP", t.TempDir())
	first := load(t)
	if err := first.Add(map[string]string{"A": "\xff\n"}, "/bin"); err != nil {
		t.Fatal(err)
	}
	dir, release, err := first.Files("/checkout")
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := load(t).Files("/checkout"); err == nil {
		t.Error("two steps have the files at once")
	}
	if err := release(); err != nil || os.Mkdir(dir, 0) != nil {
		t.Fatal(err)
	}
	if next := load(t); string(next.Env["A"]) != "\xff\n" || string(next.Path) != "/bin\n" {
		t.Errorf("the next step gets %q and %q", next.Env, next.Path)
	}
	if first.Add(map[string]string{"B": "\x00"}, "") == nil || first.Add(nil, strings.Repeat("x", maxVariables)) == nil {
		t.Error("what no program can be started with was taken")
	}

	t.Setenv("GITHUB_RUN_ATTEMPT", "another")
	other := load(t)
	if _, err := os.Stat(dir); err == nil || len(other.Env) > 0 {
		t.Errorf("another job finds the files (%v) or the variables %q", err, other.Env)
	}
}
