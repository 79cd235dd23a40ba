//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

type soakFault struct {
	name           string
	harmless       bool // the run must succeed all the same
	before, during func(*soakRun)
}

var soakFaults = []soakFault{
	{name: "none", harmless: true},
	{name: "kill supervisor", during: func(r *soakRun) {
		if r.random.IntN(2) == 0 {
			r.readUntil("agent started")
		}
		r.pause(time.Second)
		_ = r.cmd.Process.Kill()
	}},
	{name: "kill while posting", before: func(r *soakRun) {
		r.gitHubFault(fakegithub.Before(func() { _ = r.process.Load().Kill() }))
	}},
	{name: "kill PID 1", during: func(r *soakRun) { r.killInSandbox(1) }},
	{name: "kill agent", during: func(r *soakRun) { r.killInSandbox(2) }},
	{name: "full disk", before: (*soakRun).limitFileSize, during: (*soakRun).fillDisk},
	{name: "reader stalls", harmless: true, during: func(r *soakRun) {
		r.readUntil("agent started")
		r.pause(time.Second)
	}},
	{name: "reader closes", during: func(r *soakRun) {
		_, _ = io.CopyN(&r.read, r.log, 1<<r.random.IntN(17))
		_ = r.log.Close()
	}},
	{name: "GitHub slow", harmless: true, before: func(r *soakRun) { r.gitHubFault(fakegithub.Slow(300 * time.Millisecond)) }},
	{name: "GitHub cut off", harmless: true, before: func(r *soakRun) { r.gitHubFault(fakegithub.CutOff) }},
	{name: "GitHub loses reply", harmless: true, before: func(r *soakRun) { r.gitHubFault(fakegithub.LoseReply) }},
	{name: "GitHub garbage", harmless: true, before: func(r *soakRun) { r.gitHubFault(fakegithub.Garbage) }},
	{name: "GitHub quotes token", harmless: true, before: func(r *soakRun) {
		r.gitHubFault(fakegithub.Status(http.StatusBadGateway, "no route for "+r.hub.Token))
	}},
	{name: "provider slow", harmless: true, before: func(r *soakRun) {
		hold := make(chan struct{})
		time.AfterFunc(time.Duration(r.random.Int64N(int64(2*time.Second))), func() { close(hold) })
		r.turn.Hold = hold
	}},
	{name: "provider cut off", harmless: true, before: func(r *soakRun) { r.turn.CutOff = true }},
	{name: "provider garbage", harmless: true, before: func(r *soakRun) { r.turn.Garbage = true }},
}

func (r *soakRun) pause(longest time.Duration) {
	// Squaring favours the short pauses that land in the middle of something.
	share := r.random.Float64()
	time.Sleep(time.Duration(share * share * float64(longest)))
}

// readUntil reads the log until it holds text, or ends.
func (r *soakRun) readUntil(text string) {
	for !strings.Contains(r.read.String(), text) {
		if _, err := io.CopyN(&r.read, r.log, 1); err != nil {
			return
		}
	}
}

// gitHubFault hits the run's write, or sometimes its search for an earlier comment.
func (r *soakRun) gitHubFault(effect fakegithub.Effect) {
	fault := fakegithub.Fault{Method: http.MethodPost, Path: fmt.Sprintf("/issues/%d/comments", r.pull.Number), Effect: effect}
	if comments := r.pull.Comments(); r.random.IntN(4) == 0 {
		fault.Method = http.MethodGet
	} else if len(comments) > 0 {
		fault.Method, fault.Path = http.MethodPatch, fmt.Sprintf("/issues/comments/%d", comments[0].ID)
	}
	r.hub.Inject(fault)
}

// limitFileSize makes this run's writes fail as on a disk that is nearly full.
func (r *soakRun) limitFileSize() {
	limit := strconv.Itoa(1 << r.random.IntN(8))
	r.cmd.Path, r.cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f "$0" && exec "$@"`, limit}, r.cmd.Args...)
}

// fillDisk really fills the disk, if it is the soak's own. That excuses every
// run under way from succeeding, so it is done only now and then.
func (r *soakRun) fillDisk() {
	if !r.smallDisk || r.chancesToFill.Add(1)%8 != 1 {
		return
	}
	r.pause(time.Second)
	r.fills.Add(1)
	defer r.fills.Add(1)
	filler, err := os.CreateTemp(r.disk, "filler")
	if err != nil {
		return
	}
	defer os.Remove(filler.Name())
	defer filler.Close()
	block := make([]byte, 1<<20)
	for range 100 { // taking up what other runs free meanwhile
		for err = nil; err == nil; {
			_, err = filler.Write(block)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// killInSandbox kills the run's descendant that is the given number of
// generations below the supervisor: 1 for PID 1, 2 for the agent.
func (r *soakRun) killInSandbox(generations int) {
	if r.random.IntN(2) == 0 {
		r.readUntil("agent started")
	}
	// The agent cannot finish meanwhile, since nobody reads its log.
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if victim := sandboxed(r.cmd.Process.Pid, generations); victim != nil {
			r.pause(100 * time.Millisecond)
			_ = victim.Kill()
			_ = victim.Release()
			return
		}
	}
}

// sandboxed returns a descendant of parent in another PID namespace, or nil.
func sandboxed(parent, generations int) *os.Process {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", parent))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			// The handle comes first and the check second, so that a
			// reused number cannot make us kill a stranger.
			process, _ := os.FindProcess(pid)
			status, _ := os.ReadFile("/proc/" + child + "/status")
			nested := strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", parent)) &&
				strings.Contains(string(status), "\nNSpid:\t"+child+"\t")
			if nested && generations == 1 {
				return process
			}
			_ = process.Release()
			if nested {
				return sandboxed(pid, generations-1)
			}
		}
	}
	return nil
}

// checkObjects hashes the store's objects, before a run could repair them.
func (s *soak) checkObjects(t *testing.T) {
	objects, _ := filepath.Glob(s.store + "/v1/objects/*")
	for _, object := range objects {
		if sum := fmt.Sprintf("%x", sha256.Sum256([]byte(testkit.ReadFile(t, object)))); !strings.HasPrefix(filepath.Base(object), sum) {
			t.Errorf("the object %s is damaged", object)
		}
	}
	manifests, _ := filepath.Glob(s.store + "/v1/manifests/*")
	for _, manifest := range manifests {
		testkit.Call{Args: []string{"snapshot", "verify", "--store", s.store, "sha256:" + filepath.Base(manifest)}}.Expect(t, 0)
	}
}

func (s *soak) checkNothingIsLeft(t *testing.T) {
	for _, dir := range []string{s.temp, s.store + "/v1/runs"} {
		if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
			t.Errorf("left in %s: %v (%v)", dir, left, err)
		}
	}
	testkit.Lacks(t, testkit.ReadFile(t, "/proc/self/mountinfo"), s.disk+"/")
	for deadline := time.Now().Add(30 * time.Second); len(s.processes()) > 0; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("processes are left: %q", s.processes())
		}
	}
}

// processes lists those that run the soak's binary or are named after it.
func (s *soak) processes() []string {
	var found []string
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		program, _ := os.Readlink(dir + "/exe")
		args, _ := os.ReadFile(dir + "/cmdline")
		if program == s.binary || strings.Contains(string(args), s.binary) {
			found = append(found, dir+" "+string(args))
		}
	}
	return found
}
