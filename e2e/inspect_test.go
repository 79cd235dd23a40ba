//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// parserOf returns the confined child among a supervisor's descendants, or 0.
func parserOf(pid int) int {
	if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.HasSuffix(line, []byte("\x00__inspect\x00")) {
		return pid
	}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, name := range stats {
		stat, _ := os.ReadFile(name)
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(name)))
			if found := parserOf(child); found != 0 {
				return found
			}
		}
	}
	return 0
}

// writableMemory returns all that a process can have learnt, its environment included.
func writableMemory(t *testing.T, pid int) []byte {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	memory, err := os.Open(fmt.Sprintf("/proc/%d/mem", pid))
	if err != nil {
		t.Error(err)
		return nil
	}
	defer memory.Close()
	var all []byte
	for line := range strings.Lines(string(maps)) {
		var start, end int64
		if n, _ := fmt.Sscanf(line, "%x-%x rw", &start, &end); n == 2 && strings.Contains(line, " rw") {
			region := make([]byte, end-start)
			n, _ := memory.ReadAt(region, start)
			all = append(all, region[:n]...)
		}
	}
	return all
}

// whilePosting runs a review, and calls act when it looks for its comment: the
// child has then parsed the outbox, and has the comment still to do.
func (h *hosted) whilePosting(act func(supervisor, parser int), text string, flags ...string) (status int, output string) {
	var supervisor atomic.Int64
	var once sync.Once
	h.hub.Inject(fakegithub.Fault{Method: "GET", Path: "/comments", Times: -1, Effect: func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if pid := int(supervisor.Load()); pid != 0 && parserOf(pid) != 0 {
			once.Do(func() { act(pid, parserOf(pid)) })
		}
		server.ServeHTTP(w, r)
	}})
	var out bytes.Buffer
	cmd := h.call(`echo `+text+` >$FUMEHOOD_OUTBOX/review.md; echo '[{"path":"main.txt","line":12,"body":"Inside."}]' >$FUMEHOOD_OUTBOX/findings.json`, flags...).Command(h.t)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	supervisor.Store(int64(cmd.Process.Pid))
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), out.String()
}

func TestTheChildThatParsesHoldsNoKey(t *testing.T) {
	for _, isolation := range []string{"namespaces", "landlock"} {
		t.Run(isolation, func(t *testing.T) {
			h, key, known := newHosted(t, false, nil, nil), testkit.Secret(), testkit.Secret()
			h.env = append(h.env, "OPENAI_API_KEY="+key, "DEPLOY_TOKEN="+known)
			var inside, outside []byte
			status, output := h.whilePosting(func(supervisor, parser int) {
				inside, outside = writableMemory(t, parser), writableMemory(t, supervisor)
			}, "Parsed here: "+guess(known), "--isolation", isolation, "--provider", "openai", "--on-secret", "redact", "--allow-exec", "printf")
			if status != 0 || !bytes.Contains(inside, []byte("Parsed here")) {
				t.Fatalf("status %d, and the child's memory lacks the review:\n%s", status, output)
			}
			for i, secret := range []string{key, known, h.hub.Token} {
				if in, out := bytes.Contains(inside, []byte(secret)), bytes.Contains(outside, []byte(secret)); in || !out {
					t.Errorf("secret %d: in the child %t, in the supervisor %t", i, in, out)
				}
			}
		})
	}
}

func TestAChildThatHangsOrDiesFailsClosed(t *testing.T) {
	t.Parallel()
	for signal, why := range map[syscall.Signal]string{syscall.SIGKILL: "ended with status 137", syscall.SIGSTOP: "did not answer within 10s"} {
		t.Run(signal.String(), func(t *testing.T) {
			h := newHosted(t, false, nil, nil)
			status, output := h.whilePosting(func(_, parser int) { _ = syscall.Kill(parser, signal) }, "Fine.", "--timeout", "10s")
			if testkit.Contains(t, output, "the confined process", why); status != 125 || len(h.pull.Comments()) > 0 {
				t.Errorf("status %d, and the comments %+v", status, h.pull.Comments())
			}
		})
	}
}

func TestTheChildStartsWhoeverMayRunTheBinary(t *testing.T) {
	l, private := newLocal(t, oneFile), filepath.Join(t.TempDir(), "fumehood")
	if err := os.WriteFile(private, []byte(testkit.ReadFile(t, testkit.Binary())), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd := l.call(says("Fine.")).Command(t)
	cmd.Path = private
	if out, err := cmd.CombinedOutput(); err != nil || !bytes.Contains(out, []byte("Fine.")) {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheBuiltInToolsWorkWhateverMayRun(t *testing.T) {
	l := newLocal(t, oneFile)
	for _, isolation := range []string{"namespaces", "landlock"} {
		result := l.expectAnswers("tools: {}", []string{"--isolation", isolation, "--allow-exec", "grep"},
			`search {"pattern":"o.e"}`, "a.txt:1:one", `search {"pattern":"("}`, "RE2", `submit_review {"summary":"Fine."}`, "handed in")
		testkit.Contains(t, result.Stdout, "\nFine.")
	}
}

func TestPublishWorksInAContainer(t *testing.T) {
	h, fakehost := newHosted(t, false, nil, nil), filepath.Join(t.TempDir(), "fakehost")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", fakehost, "../runner/internal/fakehost").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	h.run(0, says("Fine."), "--publish", "none")
	publish := func(restriction string) string {
		cmd := testkit.Call{Args: []string{"publish", h.out}, Env: h.env}.Command(t)
		cmd.Path, cmd.Args = fakehost, append([]string{fakehost, restriction}, cmd.Args...)
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	testkit.Contains(t, publish("old-kernel"), "the confined process", "Landlock")
	h.expectNoReview()
	testkit.Contains(t, publish("container"), "published: ")
}
