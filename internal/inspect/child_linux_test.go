package inspect

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

type counted struct {
	Bulk
	Calls int
}

var calls int

var (
	count = Task[Bulk, counted]{"counts", func(b Bulk) counted { calls++; return counted{b, calls} }}
	try   = Task[[2]string, string]{"tries", func(attempt [2]string) string {
		var err error
		switch what := attempt[1]; attempt[0] {
		case "read":
			_, err = os.ReadFile(what)
		case "dial":
			_, err = net.Dial("tcp", what)
		case "start":
			err = exec.Command(what).Run()
		case "getenv":
			err = map[bool]error{true: errors.New("not set")}[os.Getenv(what) == ""]
		case "hang":
			time.Sleep(time.Hour)
		case "die":
			panic("dying")
		case "say":
			fmt.Print(what)
		case "grow":
			for kept := [][]byte{}; len(kept) < 1000; time.Sleep(time.Millisecond) {
				kept = append(kept, bytes.Repeat([]byte{1}, 1<<20))
			}
		}
		return fmt.Sprint(err)
	}}
)

func TestMain(m *testing.M) {
	runner.Init()
	Init(Tasks{count, try})
	os.Exit(m.Run())
}

func newChild(t *testing.T, isolation runner.Isolation) *Child {
	c := NewChild(runner.Config{Isolation: isolation, StateDir: t.TempDir()})
	t.Cleanup(func() { c.Close() })
	return c
}

func TestAChildReachesNothing(t *testing.T) {
	t.Setenv("API_KEY", testkit.Secret())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"key": "k"})
	for _, isolation := range []runner.Isolation{runner.Namespaces, runner.Landlock} {
		child := newChild(t, isolation)
		for _, attempt := range [][2]string{
			{"read", dir + "/key"}, {"read", fmt.Sprintf("/proc/%d/environ", os.Getpid())}, {"dial", listener.Addr().String()}, {"start", "/bin/true"}, {"getenv", "API_KEY"},
		} {
			here, _ := try.Run(t.Context(), Tasks{try}, attempt)
			there, err := try.Run(t.Context(), child, attempt)
			if here != "<nil>" || there == "<nil>" || err != nil {
				t.Errorf("%s, %s: unconfined %s, in the child %s, %v", isolation, attempt, here, there, err)
			}
		}
	}
}

func TestAChildStaysUntilItFails(t *testing.T) {
	child := newChild(t, runner.Namespaces)
	child.config.Limits.Memory = 100 << 20
	for attempt, why := range map[[2]string]string{
		{"hang"}: "did not answer within", {"die"}: "ended with status 2", {"grow"}: "memory limit",
		{"say", "gigabytes"}: "too large", {"say", strings.Repeat("\x00", 16)}: "not JSON",
	} {
		for want := 1; want <= 2; want++ {
			if got, err := count.Run(t.Context(), child, Bulk{[]byte("\xff\x00")}); err != nil || got.Calls != want || string(got.Data) != "\xff\x00" {
				t.Fatalf("before %q: got %+v, %v; want call %d", attempt, got, err, want)
			}
		}
		if attempt[0] == "hang" {
			child.limit = 100 * time.Millisecond
		}
		_, err := try.Run(t.Context(), child, attempt)
		if _, ok := errors.AsType[*Failure](err); !ok || !strings.Contains(err.Error(), why) {
			t.Errorf("%q: %v", attempt, err)
		}
		child.limit = maxTaskTime
	}
}

func FuzzMessage(f *testing.F) {
	var seed bytes.Buffer
	_ = writeParts(&seed, []byte(`{"Calls":1}`), []byte("bulk"))
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, wire []byte) {
		m, err := readMessage(bytes.NewReader(wire))
		var again bytes.Buffer
		if err == nil && (writeParts(&again, m.Value, m.Bulk) != nil || !bytes.HasPrefix(wire, again.Bytes())) {
			t.Errorf("%q was read as %q", wire, m)
		}
	})
}
