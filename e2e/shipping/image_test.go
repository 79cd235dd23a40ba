//go:build shipping

package shipping

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// baseScript fills the directory $1 with this machine's shell, git and their
// libraries, since no image can be pulled.
const baseScript = `
mkdir -p "$1"/{etc,tmp,usr/bin,usr/lib/git-core}
chmod 1777 "$1/tmp"
ln -s usr/bin "$1/bin"
echo 'root:x:0:0::/root:/bin/sh' >"$1/etc/passwd"
for program in $(type -P sh cat chown id mkdir git); do
  cp "$program" "$1/usr/bin"
  ldd "$program" | grep -o '/[^ ]*' | xargs cp --parents --target-directory="$1"
done`

func TestImage(t *testing.T) {
	storage, base := t.TempDir(), t.TempDir()
	for _, dir := range []string{storage, filepath.Dir(storage)} {
		if err := os.Chmod(dir, 0o755); err != nil { // the image's user walks through it
			t.Fatal(err)
		}
	}
	buildah := func(status int, args ...string) string {
		t.Helper()
		global := []string{"buildah", "--root", storage + "/root", "--runroot", storage + "/run", "--storage-driver", "vfs"}
		return strings.TrimSpace(expect(t, status, command(t, base, []string{"BUILDAH_ISOLATION=chroot"}, slices.Concat(global, args)...)))
	}

	run(t, base, "bash", "-ec", baseScript, "bash", "rootfs")
	testkit.WriteFiles(t, base, map[string]string{"Dockerfile": "FROM scratch\nCOPY rootfs/ /\n" +
		"ENV PATH=/usr/local/go/bin:/usr/local/bin:/usr/bin GOCACHE=/cache GOMODCACHE=/modules GOPROXY=off\n"})
	buildah(0, "bud", "--pull-never", "--tag", "base", ".")
	buildah(0, "bud", "--pull-never", "--tag", "fumehood", "--network", "host",
		"--build-arg", "GO_IMAGE=localhost/base", "--build-arg", "BASE_IMAGE=localhost/base", "--build-arg", "VERSION="+version,
		"--volume", strings.TrimSpace(run(t, base, "go", "env", "GOROOT"))+":/usr/local/go:ro",
		"--volume", os.Getenv("GOCACHE")+":/cache", "--volume", os.Getenv("GOMODCACHE")+":/modules", source(t))
	container := buildah(0, "from", "--pull-never", "localhost/fumehood")

	testkit.Contains(t, buildah(0, "inspect", "--format", "{{.OCIv1.Config.Entrypoint}}", container), "[fumehood]")
	testkit.Contains(t, buildah(0, "run", container, "--", "id"), "uid=1001(fumehood)")
	testkit.Contains(t, buildah(0, "run", container, "--", "fumehood", "version"), "fumehood "+version+" ")

	hub, pull := pullRequest(t, fakegithub.PullSpec{})
	checkout := pull.Checkout()
	run(t, checkout, "chown", "-R", "1001:1001", ".")
	inside := []string{"run", "--network", "host", "--volume", checkout + ":/workspace"}
	for _, variable := range hub.Env(pull.Event("pull_request")) {
		if temp, ok := strings.CutPrefix(variable, "RUNNER_TEMP="); ok {
			run(t, temp, "chown", "-R", "1001:1001", ".")
			inside = append(inside, "--volume", temp+":"+temp)
		}
		inside = append(inside, "--env", variable)
	}
	inside = append(inside, container, "--", "fumehood", "run")

	// The kernel refuses user namespaces in a chroot, as Docker's filter does.
	testkit.Contains(t, buildah(125, slices.Concat(inside, []string{"--publish", "none", "--", "sh", "-c", reviewScript})...), "landlock")
	buildah(0, slices.Concat(inside, []string{"--isolation", "landlock", "--", "sh", "-c", reviewScript})...)
	checkReviewed(t, pull)
}
