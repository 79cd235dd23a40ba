//go:build machines

package machines

import (
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// testCgroups checks each way in which cgroup v2 can be writable.
func testCgroups(t *testing.T) {
	// Readings never set a limit in the kernel, so the files tell who holds it.
	const script = inRepository + `
		groups() { find /sys/fs/cgroup -name 'fumehood-*'; }
		run() { fumehood run $FLAGS "$@" </dev/null; }
		until_started() { until [ -n "$(groups)" ] && grep -qs sleep "/proc/$(head -1 "$(groups)/cgroup.procs")/comm"; do sleep 0.2; done; }

		fumehood run $FLAGS --max-memory 64MiB --max-procs 30 -- sleep 600 </dev/null &
		until_started; echo "limits $(cat "$(groups)"/{memory,pids}.max | xargs)"
		kill -9 $!
		for i in {1..100}; do [ -z "$(groups)" ] || sleep 0.2; done

		run --max-memory 64MiB -- dd if=/dev/zero of=/dev/null bs=300M count=1 || echo "status $?"
		run --max-procs 30 -- sh -c 'for i in $(seq 50); do sleep 600 & done; wait' || echo "status $?"
		echo "left [$(groups)]"`
	root.expect(t, 0, `cd /sys/fs/cgroup; mkdir -p delegated/job; echo +memory +pids >delegated/cgroup.subtree_control
		echo 200 >delegated/job/pids.max; chown -R 1001 delegated`)
	delegated := shell{"sh", "-c", `echo $$ >/sys/fs/cgroup/delegated/job/cgroup.procs && exec as-user bash "$@"`, "sh"}
	for name, c := range map[string]struct {
		shell
		tier string
	}{"root": {root, "namespaces"}, "sudo": {user, "sudo"}, "delegation": {delegated, "landlock"}} {
		t.Run(name, func(t *testing.T) {
			out := c.expect(t, 0, "FLAGS=--isolation="+c.tier+"\n"+script)
			testkit.Contains(t, out, "limits 67108864 30", "max-memory of 64 MiB", "max-procs of 30", "status 124", "left []")
		})
	}
	t.Run("a sandbox keeps the limits of the group that it leaves", func(t *testing.T) {
		out := delegated.expect(t, 0, inRepository+`fumehood run --isolation landlock -- sleep 600 </dev/null &
			until grep -qsx sleep "/proc/$(cat /sys/fs/cgroup/delegated/fumehood-*/cgroup.procs 2>/dev/null)/comm"; do sleep 0.2; done
			echo "limit $(cat /sys/fs/cgroup/delegated/fumehood-*/pids.max)"; kill $!; wait`)
		testkit.Contains(t, out, "limit 200")
	})
}

// testDockersLimits checks that what Docker enforces is not taken for something else.
func testDockersLimits(t *testing.T) {
	const run = inRepository + "fumehood run --isolation landlock "
	out := container("--memory=200m", "--memory-swap=200m").expect(t, 124, run+"-- dd if=/dev/zero of=/dev/null bs=400M count=1")
	testkit.Contains(t, out, "the container or the machine ran out of memory")
	testkit.Lacks(t, container().expect(t, 137, run+`-- sh -c 'kill -9 $$'`), "out of memory")
	testkit.Contains(t, container().expect(t, 123, run+"--on-alert block -- unshare --user true"), "unshare")
}
