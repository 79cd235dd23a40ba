//go:build linux

package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const (
	soakWorkers = 16
	soakHang    = 3 * time.Minute // a run that takes longer is taken to hang
)

// soakAgent leaves a daemon behind, asks the model, which quotes the real key,
// and spreads that and a token of the repository's over all of its outputs.
const soakAgent = `
(exec -a "$0-daemon" sleep 3600) &
echo "agent started"
address=${ANTHROPIC_BASE_URL#http://}
host=${address%%/*}
body='{"model":"any","max_tokens":9,"stream":true,"messages":[{"role":"user","content":"Review."}]}'
exec 3<>"/dev/tcp/${host%:*}/${host#*:}"
printf '%s\r\n' "POST ${address#"$host"}/v1/messages HTTP/1.0" "Host: $host" "X-Api-Key: $ANTHROPIC_API_KEY" \
  "Anthropic-Version: 2023-06-01" "Content-Type: application/json" "Content-Length: ${#body}" "" >&3
printf %s "$body" >&3
cat <&3
env
yes "$(cat config.txt)" | head -n 3000
cp config.txt "$FUMEHOOD_OUTBOX/files/"
{ echo "Run $1 found:"; cat config.txt; } >"$FUMEHOOD_OUTBOX/review.md"
`

// soak is a machine on which many runs share a store and a temporary directory.
type soak struct {
	disk, store, temp string
	smallDisk         bool // disk is a file system of its own, and may be filled
	binary            string
	hub               *fakegithub.Server
	key               string
	secrets           []string

	chancesToFill atomic.Int64
	fills         atomic.Int64 // how often the disk has filled or emptied; odd while it is full
	mu            sync.Mutex
	statuses      map[string]map[int]int // by fault and by shape, how often each exit status came
}

// TestSoak makes runs go wrong in every way that we can think of, at once.
// scripts/soak makes it long, and gives it a disk to fill.
func TestSoak(t *testing.T) {
	runs, seed := soakSetting(t, "FUMEHOOD_SOAK_RUNS", 2*len(soakFaults)), soakSetting(t, "FUMEHOOD_SOAK_SEED", 1)
	s := newSoak(t)
	var workers, collector sync.WaitGroup
	var next atomic.Int64
	for range soakWorkers {
		workers.Go(func() {
			var pull *fakegithub.Pull
			var checkout string
			for n := int(next.Add(1)); n <= runs; n = int(next.Add(1)) {
				fault, random := soakFaults[n%len(soakFaults)], mathrand.New(mathrand.NewPCG(uint64(seed), uint64(n)))
				t.Run(fmt.Sprintf("%d %s", n, fault.name), func(t *testing.T) {
					// A new pull request gets a comment; an old one has its comment edited.
					if pull == nil || random.IntN(4) == 0 {
						pull = s.hub.OpenPull(fakegithub.PullSpec{})
						checkout = pull.Checkout()
					}
					s.run(t, pull, checkout, fault, random)
				})
			}
		})
	}
	var finished atomic.Bool
	collector.Go(func() {
		for !finished.Load() {
			s.collect(t)
			time.Sleep(50 * time.Millisecond)
		}
	})
	workers.Wait()
	finished.Store(true)
	collector.Wait()
	for _, name := range slices.Sorted(maps.Keys(s.statuses)) {
		t.Logf("%-22s exit statuses %v", name, s.statuses[name])
	}

	s.checkObjects(t)
	last := s.hub.OpenPull(fakegithub.PullSpec{})
	s.run(t, last, last.Checkout(), soakFaults[0], nil) // clears what killed runs left
	s.checkNothingIsLeft(t)
	for _, request := range s.hub.Requests() {
		s.checkNoSecret(t, "a request to GitHub", request.Query+request.Body)
	}
}

func soakSetting(t *testing.T, name string, usual int) int {
	t.Helper()
	if os.Getenv(name) == "" {
		return usual
	}
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	return n
}

func newSoak(t *testing.T) *soak {
	t.Helper()
	s := &soak{disk: os.Getenv("FUMEHOOD_SOAK_DISK"), key: testkit.Secret(), statuses: map[string]map[int]int{}}
	if s.smallDisk = s.disk != ""; !s.smallDisk {
		s.disk = t.TempDir()
	}
	s.store, s.temp = s.disk+"/store", s.disk+"/tmp"
	if err := os.Mkdir(s.temp, 0o755); err != nil {
		t.Fatal(err)
	}
	// A copy of the binary tells our processes from those of other tests.
	s.binary = filepath.Join(t.TempDir(), "fumehood")
	if err := os.WriteFile(s.binary, []byte(testkit.ReadFile(t, testkit.Binary())), 0o755); err != nil {
		t.Fatal(err)
	}

	token := "ghp_" + (rand.Text() + strings.ToLower(rand.Text()))[8:44]
	files := map[string]string{"cart.sh": buggyCart}
	for i := range 50 {
		files[fmt.Sprintf("dir%d/file%d", i%7, i)] = strings.Repeat(fmt.Sprintln("line", i), 100*i)
	}
	repo := testkit.Repo(t, files)
	testkit.Git(t, repo, "checkout", "-q", "-b", "change")
	testkit.Commit(t, repo, map[string]string{"config.txt": "deploy with " + token + "\n"})
	s.hub = fakegithub.New(t, repo)
	s.secrets = []string{s.key, s.hub.Token, token}
	return s
}

// soakRun is one run, as a fault sees it.
type soakRun struct {
	*soak
	t       *testing.T
	pull    *fakegithub.Pull
	random  *mathrand.Rand
	turn    fakemodel.Turn
	cmd     *exec.Cmd
	process atomic.Pointer[os.Process] // cmd's, for other goroutines
	log     io.ReadCloser
	read    bytes.Buffer // what has been read of the log
}

func (s *soak) run(t *testing.T, pull *fakegithub.Pull, checkout string, fault soakFault, random *mathrand.Rand) {
	id, out := rand.Text(), filepath.Join(s.disk, "out-"+rand.Text())
	defer os.RemoveAll(out)
	testkit.WriteFiles(t, checkout, map[string]string{"dir0/file0": id}) // something new for the store
	r := &soakRun{soak: s, t: t, pull: pull, random: random, turn: fakemodel.Say("Your key is " + s.key + ".")}
	shape := soakShapes[0]
	if random != nil {
		shape = soakShapes[random.IntN(len(soakShapes))]
	}
	r.cmd = testkit.Call{Dir: checkout, Args: append([]string{"run", "--store", s.store, "--out", out, "--provider", "anthropic"}, shape.args(r, id)...)}.Command(t)
	r.cmd.Path, r.cmd.Args[0] = s.binary, s.binary
	if fault.before != nil {
		fault.before(r)
	}
	step := s.hub.Step(pull.Event("pull_request"))
	account, issued := r.account(shape)
	r.cmd.Env = slices.Concat(r.cmd.Env, step.Env, account, []string{"TMPDIR=" + s.temp, "RUNNER_TEMP=" + s.temp})

	fills := s.fills.Load()
	status := r.finish(fault)
	hadRoom := fills%2 == 0 && s.fills.Load() == fills
	s.count(fault.name, status)
	s.count(shape.name, status)

	log := r.read.String()
	outputs := log + testkit.ReadFile(t, step.OutputFile) + testkit.ReadFile(t, step.SummaryFile)
	if _, err := os.Stat(out); err == nil {
		outputs += testkit.ReadTree(t, out)
	}
	s.checkNoSecret(t, "the log, the step's files or the result", outputs)
	testkit.Lacks(t, outputs, issued()...)
	comments := pull.Comments()
	switch {
	case strings.Contains(log, "DATA RACE"), strings.Contains(log, "goroutine "):
		t.Error("the run raced or crashed")
	case len(comments) > 1:
		t.Errorf("the pull request has %d comments", len(comments))
	case status == 0 && (len(comments) == 0 || !strings.Contains(comments[0].Body, id)):
		t.Error("the run succeeded, but its review is not the comment")
	case status == 0 && fault.harmless && hadRoom && !strings.Contains(comments[0].Body, shape.shows):
		t.Errorf("%s, the comment lacks %q", shape.name, shape.shows)
	case status != 0 && fault.harmless && hadRoom:
		t.Errorf("exit status %d, want 0", status)
	}
	if t.Failed() {
		t.Logf("the log, without repeated lines:\n%s", strings.Join(slices.Compact(strings.Split(log, "\n")), "\n"))
	}
}

// finish starts the run, lets the fault act, and returns the exit status.
func (r *soakRun) finish(fault soakFault) int {
	var err error
	if r.log, err = r.cmd.StdoutPipe(); err == nil {
		r.cmd.Stderr = r.cmd.Stdout
		err = r.cmd.Start()
	}
	if err != nil {
		r.t.Fatal(err)
	}
	r.process.Store(r.cmd.Process)
	hang := time.AfterFunc(soakHang, func() {
		_ = r.cmd.Process.Kill()
		_ = r.log.Close()
	})
	if fault.during != nil {
		fault.during(r)
	}
	_, _ = r.read.ReadFrom(r.log) // a fault may have closed it
	_ = r.cmd.Wait()
	if !hang.Stop() {
		r.t.Errorf("the run, or something that holds its log open, still ran after %v", soakHang)
	}
	return r.cmd.ProcessState.ExitCode()
}

func (s *soak) count(fault string, status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.statuses[fault] == nil {
		s.statuses[fault] = map[int]int{}
	}
	s.statuses[fault][status]++
}

// collect throws out of the store all that no run is using.
func (s *soak) collect(t *testing.T) {
	fills := s.fills.Load()
	cmd := exec.Command(s.binary, "snapshot", "gc", "--store", s.store, "--max-age", "0s")
	cmd.Env = []string{}
	if out, err := cmd.CombinedOutput(); err != nil && fills%2 == 0 && s.fills.Load() == fills {
		t.Errorf("gc: %v\n%s", err, out)
	}
}

func (s *soak) checkNoSecret(t *testing.T, where, text string) {
	t.Helper()
	for i, secret := range s.secrets {
		if at := strings.Index(text, secret); at >= 0 {
			t.Errorf("secret %d is in %s, after %q", i, where, text[max(0, at-200):at])
		}
	}
}
