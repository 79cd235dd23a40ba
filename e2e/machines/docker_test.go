//go:build machines

package machines

import (
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// unconfined are the options with which the namespaces tier works in Docker.
var unconfined = []string{"--security-opt seccomp=unconfined", "--security-opt apparmor=unconfined", "--security-opt systempaths=unconfined"}

// container is a shell in the image, with Docker's defaults but for options.
func container(options ...string) shell {
	return slices.Concat(shell{"docker", "run", "--rm", "--network=none", "--volume", files + ":" + files + ":ro"}, strings.Fields(strings.Join(options, " ")), shell{"--entrypoint", "bash", "fumehood"})
}

// buildImage builds the project's Dockerfile. No image can be pulled, and
// compiling would take too long under emulation, so the base is the guest's own
// files, and its go hands over the binary under test. TestImage compiles.
func buildImage(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{
		"Dockerfile": "FROM base\nCOPY go fumehood /usr/local/bin/\n",
		"go":         "#!/bin/sh\ncase $* in 'mod download') ;; 'build '*' -o /fumehood '*) ln -s usr/local/bin/fumehood /fumehood ;; *) exit 1 ;; esac\n",
	})
	root.expect(t, 0, `cd `+dir+`
		docker import --change 'ENV PATH=/usr/local/bin:/usr/bin' `+files+`/base.tar base
		cp `+files+`/bin/fumehood .
		docker build --network none --tag go .
		cp `+files+`/{Dockerfile,go.mod,go.sum} .; rm fumehood
		docker build --network none --tag fumehood --build-arg GO_IMAGE=go --build-arg BASE_IMAGE=base .`)
}

func TestInDocker(t *testing.T) {
	buildImage(t)
	t.Run("the manual's command", func(t *testing.T) {
		out := user.expect(t, 0, inRepository+`sudo docker run --rm --network=none --volume "$PWD:/workspace:ro" fumehood run --isolation landlock -- git log -1`)
		testkit.Contains(t, out, "Author: n <e>")
	})
	t.Run("README", func(t *testing.T) { container().readme(t, "landlock", "--isolation landlock") })
	t.Run("README with namespaces", func(t *testing.T) { container(unconfined...).readme(t, "namespaces", "") })
	t.Run("remedies", func(t *testing.T) {
		ways := "Ways out: allow user namespaces and mounts by starting this container with " + strings.Join(unconfined, " ") + "; or "
		testkit.Contains(t, container().expect(t, 125, inRepository+"fumehood run -- true"), ways+"set isolation: landlock, which is weaker\n")
		testkit.Contains(t, container().expect(t, 2, "fumehood demo"), ways+"add --isolation landlock, which is weaker\n")
		testkit.Contains(t, container(unconfined[:2]...).expect(t, 1, "fumehood doctor"), "this container with "+unconfined[2]+"\n")
	})
	t.Run("limits", testDockersLimits)
	t.Run("conformance", func(t *testing.T) { container().conformance(t, "landlock") })
}
