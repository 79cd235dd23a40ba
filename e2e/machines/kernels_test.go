//go:build machines

package machines

import (
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// removeAndRename needs an overlay that can mark a directory as replaced.
const removeAndRename = `fumehood run --workspace overlay --writable 'src/**' -- sh -ec 'mv src/deep moved; rm -r src; mkdir src; ls src moved'`

func TestOnDebian12(t *testing.T) {
	t.Run("README", func(t *testing.T) { user.readme(t, "namespaces", "") })
	t.Run("conformance", func(t *testing.T) { user.conformance(t, "namespaces") })

	t.Run("overlay", func(t *testing.T) {
		for _, s := range []shell{root, user} {
			out := s.expect(t, 0, inRepository+`export TMPDIR=$(mktemp -d); `+removeAndRename+`; echo "left: [$(find "$TMPDIR" -name 'overlay-*')]"`)
			testkit.Contains(t, out, "moved:\nb\n\nsrc:\n", "left: []")
		}
		testkit.Contains(t, user.expect(t, 124, inRepository+`fumehood run --workspace overlay --max-disk 8MiB -- sh -c 'head -c 32M /dev/zero >big; sleep 600'`), "max-disk")
	})
	t.Run("an overlay with no disk", func(t *testing.T) {
		user.expect(t, 0, inRepository+"TMPDIR=/dev/shm "+removeAndRename) // by way of sudo
		withoutSudo := strings.Replace(removeAndRename, " run ", " run --isolation namespaces ", 1)
		testkit.Contains(t, user.expect(t, 125, inRepository+"TMPDIR=/dev/shm "+withoutSudo), "set TMPDIR")
		testkit.Contains(t, user.expect(t, 0, "TMPDIR=/dev/shm fumehood doctor"), "no  overlay ", "set TMPDIR")
	})
	t.Run("the landlock tier", func(t *testing.T) {
		out := user.expect(t, 125, inRepository+"fumehood run --isolation landlock -- true")
		testkit.Contains(t, out, "Ways out: set isolation: namespaces; or boot Linux 6.7 or later\n")
	})
	t.Run("no user namespaces", func(t *testing.T) {
		root.expect(t, 0, "echo 0 >/proc/sys/user/max_user_namespaces")
		defer root.expect(t, 0, "echo 10000 >/proc/sys/user/max_user_namespaces")
		out := user.expect(t, 125, inRepository+"fumehood run --isolation namespaces -- true")
		testkit.Contains(t, out, "Ways out: raise the sysctl user.max_user_namespaces, which is 0; or set isolation: sudo;")
		testkit.Lacks(t, out, "apparmor")
	})
	t.Run("noexec", func(t *testing.T) {
		root.expect(t, 0, "mkdir /noexec; mount -t tmpfs -o noexec noexec /noexec")
		out := user.expect(t, 0, "export TMPDIR=/noexec; fumehood demo; fumehood doctor")
		testkit.Contains(t, out, "The key LEAKED.", "The key did not leak.", "ok  temp ", "since /noexec is mounted noexec")
	})
}

func TestWithRestrictedUserNamespaces(t *testing.T) {
	t.Run("README", func(t *testing.T) { user.readme(t, "sudo", "") })
	t.Run("conformance", func(t *testing.T) { user.conformance(t, "sudo") })
	t.Run("cgroups", testCgroups)

	t.Run("without sudo", func(t *testing.T) {
		root.expect(t, 0, "mv /etc/sudoers.d/runner /root")
		defer root.expect(t, 0, "mv /root/runner /etc/sudoers.d")
		testkit.Contains(t, user.expect(t, 125, inRepository+"fumehood run -- true"),
			`Ways out: let the AppArmor profile "restricted-userns" allow`, "; or give this user passwordless sudo; or set isolation: landlock")
		user.expect(t, 0, inRepository+"fumehood run --isolation landlock -- true")
	})
}

func TestWithoutLandlock(t *testing.T) {
	const weaker = "--unsafe-without-landlock"
	t.Run("by default", func(t *testing.T) {
		for _, s := range []shell{root, user} {
			testkit.Contains(t, s.expect(t, 125, inRepository+"fumehood run -- true"), "Way out: boot Linux 5.19 or later (or, weaker, set unsafe-without-landlock: true)\n")
		}
		testkit.Contains(t, user.expect(t, 2, "fumehood demo"), "add "+weaker)
	})
	t.Run("README", func(t *testing.T) { root.readme(t, "namespaces", weaker) })
	t.Run("conformance", func(t *testing.T) { root.conformance(t, "without-landlock") })

	t.Run("as a user", func(t *testing.T) {
		root.expect(t, 0, "mkdir -p '/srv/a b/sub'; mount -t tmpfs -o noexec sub '/srv/a b/sub'")
		out := user.expect(t, 0, inRepository+`fumehood run `+weaker+` --read '/srv/a b' --out ../out -- sh -c 'touch new "/srv/a b/sub/new"; echo Fine. >$FUMEHOOD_OUTBOX/review.md'; cat ../out/report.json`)
		testkit.Contains(t, out, "'new': Read-only", "sub/new': Read-only", "Fine.", `"namespaces-without-landlock"`)
		// Before Linux 5.11, only root can mount an overlay.
		testkit.Contains(t, user.expect(t, 125, inRepository+"fumehood run "+weaker+" --isolation namespaces --workspace overlay -- true"), "Way out: set isolation: sudo")
	})
}

func TestOnArm64(t *testing.T) {
	t.Run("README", func(t *testing.T) { user.readme(t, "namespaces", "") })
	for _, tier := range []string{"namespaces", "sudo", "landlock"} {
		t.Run(tier, func(t *testing.T) { user.conformance(t, tier) })
	}
}
