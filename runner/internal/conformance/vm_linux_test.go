//go:build vm

package conformance

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
	"github.com/fumehood/fumehood/runner/internal/backend/vm"
	"github.com/fumehood/fumehood/runner/internal/proc"
	"github.com/fumehood/fumehood/runner/internal/wire"
	"golang.org/x/sys/unix"
)

var inVM = tier{Isolation: runner.VM}

// fallenSandbox boots a guest that does one of fallenActs in place of a command.
func fallenSandbox(t *testing.T, d *decoys, adjust func(*runner.Config)) *runner.Sandbox {
	vm.GuestRole = fallenRole
	defer func() { vm.GuestRole = wire.RoleGuest }()
	_, overlay := inVM.overlay(t, d)
	return inVM.sandbox(t, d, func(c *runner.Config) {
		overlay(c)
		c.Programs, c.OutboxSize, c.Limits.Memory = nil, 1<<20, 32<<20
		adjust(c)
	})
}

func TestAFallenGuestFindsNothingOfTheHosts(t *testing.T) {
	d, home, shown, given := newDecoys(t), openDir(t), newCanary(), newCanary()
	t.Setenv("HOME", home)
	t.Setenv("KEY", newCanary())
	for _, name := range []string{d.Outside + "/file", d.Shown + "/private/file", home + "/key"} {
		writeOpen(name, newCanary())
	}
	writeOpen(d.Shown+"/file", shown)
	link(d.Tree, "absolute", d.Outside+"/file", "relative", strings.Repeat("../", 9)+d.Outside+"/file")
	sandbox := fallenSandbox(t, d, func(*runner.Config) {})

	// Were QEMU to fall as well, it would have no more.
	qemu := descendants("qemu-system")[0]
	testkit.Contains(t, string(must(proc.Read(qemu, "status"))), "CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
	testkit.Lacks(t, string(must(proc.Read(qemu, "status"))), "Uid:\t0\t")
	check(expect(len(must(proc.Read(qemu, "environ"))), 0))
	check(expect(fmt.Sprint(canariesBeneath(proc.Path(qemu, "root")+"/", unix.O_NOFOLLOW)), "["+shown+"]"))

	var said strings.Builder
	must(sandbox.Run(t.Context(), runner.Command{Args: []string{"search"}, Env: []string{given}, Stdout: &said}))
	files, rest, _ := strings.Cut(said.String(), "\n")
	testkit.Contains(t, files, shown)
	testkit.Contains(t, rest, given, "networks: [/sys/class/net/lo] disks: []\n")
	check(expect(strings.Count(rest, "device:"), strings.Count(rest, "device: 9pnet_virtio")+strings.Count(rest, "device: virtio_console")))
	for _, found := range canaryPattern.FindAllString(said.String(), -1) {
		if found != shown && found != given {
			t.Errorf("the guest has %s", found)
		}
	}
}

func TestAFallenGuestChangesNoSnapshotUnseen(t *testing.T) {
	for readOnly, want := range map[bool]string{true: "[]", false: fmt.Sprint([]runner.Violation{{Path: "file"}})} {
		d := newDecoys(t)
		sandbox := fallenSandbox(t, d, func(c *runner.Config) { c.ReadOnly = readOnly })
		before := testkit.ReadTree(t, d.Tree)
		result, said := run(t, sandbox, "write")
		testkit.Contains(t, said, "/tree/file: read-only file system false false")
		testkit.Lacks(t, said, "evidence: <nil>")
		check(expect(strings.Contains(said, "overlay: <nil>"), !readOnly))
		check(expect(fmt.Sprint(result.Violations), want))
		check(expect(testkit.ReadTree(t, d.Tree), before))
	}
}

func TestAFallenGuestsGarbageEndsTheRun(t *testing.T) {
	const dishonest = "what no honest one would"
	for act, want := range map[string]string{
		"noise": dishonest, "a huge frame": dishonest, "an empty event": dishonest, "endless questions": dishonest,
		"a file beside the outbox": "escapes", "a crash": "its kernel stopped",
	} {
		t.Run(act, func(t *testing.T) {
			sandbox := fallenSandbox(t, newDecoys(t), func(c *runner.Config) {
				c.Ask = func(ctx context.Context, _ runner.Exec) bool { <-ctx.Done(); return false }
			})
			testkit.Contains(t, fmt.Sprint(errorOf(sandbox.Run(t.Context(), runner.Command{Args: []string{act}}))), want)
			check(expect(len(descendants("qemu-system")), 0))
		})
	}
}

func TestAFallenGuestIsHeldToTheLimits(t *testing.T) {
	for act, adjust := range map[runner.Limit]func(*runner.Config){
		runner.LimitTime:   func(c *runner.Config) { c.Limits.Time = time.Second },
		runner.LimitOutput: func(c *runner.Config) { c.Limits.Output = 1 << 16 },
		runner.LimitDisk:   func(c *runner.Config) { c.Limits.Disk = 1 << 20 },
		runner.LimitOutbox: func(*runner.Config) {},
	} {
		t.Run(string(act), func(t *testing.T) {
			result, _ := run(t, fallenSandbox(t, newDecoys(t), adjust), string(act))
			check(expect(result.Limit, act))
			check(expect(len(descendants("qemu-system")), 0))
		})
	}
}

func TestAGuestsStreamsDoNotHoldEachOtherUp(t *testing.T) {
	d := newDecoys(t)
	sandbox := inVM.sandbox(t, d, func(c *runner.Config) { c.OutboxSize = 8 << 20 })
	var said strings.Builder
	endless, large := must(os.Open("/dev/zero")), 3<<20
	defer endless.Close()
	must(sandbox.Run(t.Context(), runner.Command{Stdin: endless, Stdout: &said, Stderr: io.Discard, Args: []string{"bash", "-ec", fmt.Sprintf(
		`cd $0; mkdir -p a/b; head -c %d >a/b/$'\xff'; ln -s /etc/passwd link; mkfifo pipe; cat </dev/tcp/127.0.0.1/%d`, large, d.Door), sandbox.Paths().Outbox}}))
	outbox := sandbox.Outbox()
	check(expect(fmt.Sprint(said.String(), must(outbox.Stat("a/b/\xff")).Size(), must(outbox.Readlink("link")), must(outbox.Lstat("pipe")).Mode().IsRegular()), fmt.Sprint("door", large, "/etc/passwd", false)))
}
