//go:build machines

package machines

import (
	"slices"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// unconfined are the options with which the namespaces tier works in Docker.
var unconfined = []string{"--security-opt=seccomp=unconfined", "--security-opt=apparmor=unconfined", "--security-opt=systempaths=unconfined"}

// container is a shell in the image, with Docker's defaults but for options.
func container(options ...string) shell {
	return slices.Concat(shell{"docker", "run", "--rm", "--network=none", "--volume", files + ":" + files + ":ro"}, options, shell{"--entrypoint", "bash", "fumehood"})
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
	t.Run("conformance", func(t *testing.T) { container().conformance(t, "landlock") })
}
