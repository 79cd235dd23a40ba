//go:build toolchains

// Package toolchains tests the real binary with real compilers, package managers
// and version managers. Run it with scripts/test-toolchains, which installs them
// and leaves the tests no network but loopback.
package toolchains

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestMain(m *testing.M) {
	testkit.RequireOffline("scripts/test-toolchains")
	os.Exit(testkit.Main(m))
}

// A project is a repository, with the user who works on it.
type project struct {
	t    *testing.T
	dir  string
	home string
	env  []string // later variables win
}

func newProject(t *testing.T, files map[string]string) *project {
	t.Parallel()
	p := &project{t: t, dir: testkit.Repo(t, files), home: t.TempDir()}
	p.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "RUSTUP_HOME=" + os.Getenv("RUSTUP_HOME")}
	return p
}

// outside runs a script in the checkout with no sandbox, and returns its output.
func (p *project) outside(script string) string {
	p.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env, cmd.Stderr = p.dir, p.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("outside, %s: %v\n%s%s", script, err, out, &stderr)
	}
	return string(out)
}

func (p *project) call(script string, flags ...string) testkit.Call {
	return testkit.Call{Dir: p.dir, Env: p.env, Args: slices.Concat([]string{"run"}, flags, []string{"--", "bash", "-ec", script})}
}

// inside runs a script that must succeed and raise no alert.
func (p *project) inside(script string, flags ...string) testkit.Result {
	p.t.Helper()
	result := p.call(script, flags...).Expect(p.t, 0)
	testkit.Lacks(p.t, result.Stderr, "alert")
	return result
}

// same checks that a script prints the same inside as outside, and returns that.
func (p *project) same(script string, flags ...string) string {
	p.t.Helper()
	want := p.outside(script)
	if got := p.inside(script, flags...); got.Stdout != want {
		p.t.Errorf("%s\noutside: %s\ninside: %s", script, want, got.Output())
	}
	return want
}
