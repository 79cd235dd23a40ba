package conformance

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend/namespaces"
	"github.com/fumehood/fumehood/runner/internal/landlock"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// This is how QEMU gets /dev/kvm, with a second null device in its place.
func TestRootCanGiveASandboxADeviceThatIsClosedToItsUser(t *testing.T) {
	device := diskDir(t) + "/device"
	if testing.Short() || unix.Mknod(device, unix.S_IFCHR|0o600, int(unix.Mkdev(1, 3))) != nil {
		return // only the host's root makes devices
	}
	tier, null := namespaces.Backend{}, must(os.OpenFile(os.DevNull, os.O_RDWR, 0))
	defer null.Close()
	init := must(tier.Start(t.Context(), wire.RoleInit))
	defer init.Close()
	landlock.Pretend = 0
	plan := &wire.Plan{
		Tier: "namespaces", Owner: init.Owner, ABI: landlock.ABI(), Tree: "/usr", ReadOnly: true, Paths: wire.Paths{Workspace: "/usr"}, Device: device,
		View: wire.View{Links: map[string]string{"/lib": "usr/lib", "/lib64": "usr/lib64"}},
	}
	check(tier.Prepare(plan, ""))
	must(init.Call(wire.Message{Kind: wire.Build, Plan: plan}))
	command := &wire.Command{Args: []string{"/usr/bin/bash", "-ec", `test -c $0; echo >$0; test ! -e /dev/.nodes/node`, device}, Dir: "/"}
	check(init.Send(wire.Message{Kind: wire.Start, Command: command}, null, null, os.Stderr))
	m := must(init.Receive())
	for m.Kind != wire.Done {
		m = must(init.Receive())
	}
	check(expect(m.Result.Status, 0))
	check(expect(must(os.Stat(device)).Mode().Perm(), 0o600))
}
