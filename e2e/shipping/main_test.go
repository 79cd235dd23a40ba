//go:build shipping

// Package shipping tests what users install. Run it with scripts/test-shipping,
// which installs the tools and takes the network away.
package shipping

import (
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const (
	module      = "github.com/fumehood/fumehood"
	version     = "v0.0.7"
	hostTarget  = runtime.GOOS + "/" + runtime.GOARCH
	hostArchive = "fumehood_0.0.7_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"
)

func TestMain(m *testing.M) {
	testkit.RequireOffline("scripts/test-shipping")
	// Started in a script's background, we would hand down an ignored SIGINT,
	// which bash cannot trap. Caught here, it is the default for children.
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	os.Exit(testkit.Main(m))
}

// command prepares a program with a fresh HOME. The script has already cleared
// the environment of all but PATH and Go's caches.
func command(t *testing.T, dir string, env []string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	cmd.Env = append(append(os.Environ(), "HOME="+t.TempDir()), env...)
	return cmd
}

// expect runs cmd, ends the test unless it exits with status, and returns its output.
func expect(t *testing.T, status int, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Fatalf("%q: exit status %d (%v), want %d\n%s", cmd.Args, got, err, status, out)
	}
	return string(out)
}

func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return expect(t, 0, command(t, dir, nil, args...))
}

func readYAML[T any](t *testing.T, into *T, path ...string) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(testkit.ReadFile(t, path...)), into); err != nil {
		t.Fatal(err)
	}
}

// source copies the project's files as they are now, without .git, which is
// also how a runner gets an action.
func source(t *testing.T) string {
	t.Helper()
	dir, root := t.TempDir(), testkit.ModuleRoot()
	files := map[string]string{}
	for name := range strings.SplitSeq(testkit.Git(t, root, "-c", "safe.directory=*", "ls-files", "--cached", "--others", "--exclude-standard"), "\n") {
		if data, err := os.ReadFile(filepath.Join(root, name)); err == nil {
			files[name] = string(data)
		} else if !os.IsNotExist(err) {
			t.Fatal(err)
		}
	}
	testkit.WriteFiles(t, dir, files)
	return dir
}

// release builds this machine's archive from src and returns the directory with it.
func release(t *testing.T, src string, env ...string) string {
	t.Helper()
	expect(t, 0, command(t, src, env, "scripts/release", "-targets", hostTarget, version))
	return filepath.Join(src, "dist")
}

// pullRequest starts a GitHub on which a pull request changes greeting.txt.
func pullRequest(t *testing.T, spec fakegithub.PullSpec) (*fakegithub.Server, *fakegithub.Pull) {
	t.Helper()
	hub, pull, _ := fakegithub.WithChange(t, spec, map[string]string{"greeting.txt": "hello\n"}, map[string]string{"greeting.txt": "goodbye\n"})
	return hub, pull
}

// reviewScript is a reviewer that shows which tree it saw.
const reviewScript = `echo "The greeting is now $(cat greeting.txt)." >"$FUMEHOOD_OUTBOX/review.md"`

func checkReviewed(t *testing.T, pull *fakegithub.Pull) {
	t.Helper()
	testkit.Contains(t, pull.OnlyComment().Body, "The greeting is now goodbye.")
}

// checkMainJob has an installed binary review a pull request.
func checkMainJob(t *testing.T, binary string) {
	t.Helper()
	hub, pull := pullRequest(t, fakegithub.PullSpec{})
	env := append(hub.Env(pull.Event("pull_request")), "TMPDIR="+t.TempDir())
	expect(t, 0, command(t, pull.Checkout(), env, binary, "run", "--", "sh", "-c", reviewScript))
	checkReviewed(t, pull)
}
