//go:build shipping

package shipping

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// step prepares the one step of the Action in src as GitHub's runner starts it.
// act sets variables that the runner does not, and cancels differently.
func step(t *testing.T, src string, env ...string) *exec.Cmd {
	t.Helper()
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	readYAML(t, &action, src, "action.yml")
	temp := t.TempDir()
	testkit.WriteFiles(t, temp, map[string]string{"step.sh": action.Runs.Steps[0].Run})
	env = append([]string{"GITHUB_ACTION_PATH=" + src, "RUNNER_TEMP=" + temp, "TMPDIR=" + t.TempDir()}, env...)
	return command(t, t.TempDir(), env, "bash", "--noprofile", "--norc", "-e", "-o", "pipefail", filepath.Join(temp, "step.sh"))
}

// pinned returns the Action's tree as a release's commit has it, and the archive that it pins.
func pinned(t *testing.T) (src, archive string) {
	t.Helper()
	dist, src := release(t, source(t)), source(t)
	testkit.WriteFiles(t, src, map[string]string{"action/checksums.txt": testkit.ReadFile(t, dist, "checksums.txt")})
	return src, testkit.ReadFile(t, dist, hostArchive)
}

// releases serves this machine's archive behind a redirect, as GitHub does,
// and returns the variable that points the Action there.
func releases(t *testing.T, serve http.HandlerFunc) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("GET /"+version+"/"+hostArchive, http.RedirectHandler("/asset", http.StatusFound))
	mux.Handle("GET /asset", serve)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return "FUMEHOOD_RELEASE_URL=" + server.URL
}

func serving(content string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) }
}

// pinScript makes an Action whose release is a shell script, and returns it
// with that release's archive.
func pinScript(t *testing.T, script string) (src, archive string) {
	t.Helper()
	src, dist := source(t), t.TempDir()
	testkit.WriteFiles(t, dist, map[string]string{"fumehood": "#!/bin/sh\n" + script})
	run(t, dist, "tar", "-czf", hostArchive, "fumehood")
	testkit.WriteFiles(t, src, map[string]string{"action/checksums.txt": run(t, dist, "sha256sum", hostArchive)})
	return src, testkit.ReadFile(t, dist, hostArchive)
}

func TestAWrongChecksumStopsTheAction(t *testing.T) {
	src, genuine := pinScript(t, `echo "genuine $1"`)
	_, other := pinScript(t, `echo "other $1"`)
	testkit.Contains(t, expect(t, 0, step(t, src, releases(t, serving(genuine)))), "genuine action")

	outputs := filepath.Join(t.TempDir(), "outputs")
	log := expect(t, 125, step(t, src, releases(t, serving(other)), "GITHUB_OUTPUT="+outputs))
	testkit.Contains(t, log, "::error", "checksum of "+hostArchive)
	testkit.Lacks(t, log, "other action", "building from source")
	testkit.Contains(t, testkit.ReadFile(t, outputs), "outcome=error\n")
}

func TestChecksumsMayHaveWindowsLineEnds(t *testing.T) {
	src, archive := pinScript(t, `echo "genuine $1"`)
	sums := "# toolchain go1\n" + testkit.ReadFile(t, src, "action/checksums.txt")
	testkit.WriteFiles(t, src, map[string]string{"action/checksums.txt": strings.ReplaceAll(sums, "\n", "\r\n")})
	testkit.Contains(t, expect(t, 0, step(t, src, releases(t, serving(archive)))), "genuine action")
}

func TestAMissingReleaseIsBuiltWithoutTheInputs(t *testing.T) {
	src, _ := pinScript(t, "")
	bin, key := t.TempDir(), testkit.Secret()
	testkit.WriteFiles(t, bin, map[string]string{"go": "#!/bin/sh\nenv; exit 1"})
	log := expect(t, 125, step(t, src, releases(t, http.NotFound), "PATH="+bin+":"+os.Getenv("PATH"), "INPUT_API_KEY="+key, "GOFLAGS=-mod=vendor"))
	testkit.Contains(t, log, "Could not download", "GOFLAGS=-mod=readonly", "Building from source failed")
	testkit.Lacks(t, log, key)
}

func TestTheBinaryInput(t *testing.T) {
	src, bin := source(t), t.TempDir()
	testkit.WriteFiles(t, bin, map[string]string{"my fumehood": "#!/bin/sh\necho \"mine $1\"", "plain": "text"})
	for _, good := range []string{bin + "/my fumehood", "my fumehood"} {
		testkit.Contains(t, expect(t, 0, step(t, src, "INPUT_BINARY="+good, "PATH="+bin+":"+os.Getenv("PATH"))), "mine action")
	}
	for _, bad := range []string{bin, bin + "/plain", "absent", "-a", "$(echo spliced)\n::warning::spliced"} {
		log := expect(t, 125, step(t, src, "INPUT_BINARY="+bad))
		testkit.Contains(t, log, "'binary' names no executable file")
		testkit.Lacks(t, log, "spliced", "building from source")
	}
}

func TestCancellationEndsADownload(t *testing.T) {
	src, _ := pinScript(t, "")
	started, ended := make(chan struct{}), make(chan struct{})
	cmd := step(t, src, releases(t, func(_ http.ResponseWriter, r *http.Request) {
		close(started)
		<-r.Context().Done()
		close(ended)
	}))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	<-started
	if err := cmd.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	<-ended
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("the step ended with %v, want exit status 130", err)
	}
}

// The runner signals the step's first process and no other.
func TestCancellationReachesTheSupervisor(t *testing.T) {
	hub, pull := pullRequest(t, fakegithub.PullSpec{})
	world := hub.Step(pull.Event("pull_request"))
	cmd := step(t, source(t), append(world.Env, "INPUT_BINARY="+testkit.Binary(), "INPUT_TIMEOUT=1m",
		`INPUT_RUN=trap 'echo "said goodbye"; exit 7' INT TERM; echo "now waiting"; while sleep 0.1; do :; done`)...)
	cmd.Dir = pull.Checkout()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		log.WriteString(lines.Text() + "\n")
		if lines.Text() == "now waiting" {
			if err := cmd.Process.Signal(syscall.SIGINT); err != nil {
				t.Error(err)
			}
		}
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("the step ended with %v, want exit status 7", err)
	}
	testkit.Contains(t, log.String(), "said goodbye")
	testkit.Contains(t, testkit.ReadFile(t, world.OutputFile), "outcome")
}
