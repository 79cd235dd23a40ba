//go:build linux

package e2e

import (
	"os"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const inOverlay = "FUMEHOOD_WORKSPACE=overlay"

// changes lists what differs in the real checkout from its commit.
func (r *selfHosted) changes(t *testing.T) string {
	t.Helper()
	return testkit.Git(t, r.workspace, "status", "--porcelain", "--untracked-files=all", "--ignored")
}

func TestKeepBringsOutOnlyNamedNewPlainFiles(t *testing.T) {
	r, secret, elsewhere := newSelfHosted(t), testkit.Secret(), t.TempDir()
	testkit.Symlink(t, elsewhere, r.workspace+"/linked") // untracked, so the step does not see it
	call := r.call(t, inHalves(secret)+`cd ..; mkdir -p reports/deep reports/.mvn reports/.git linked out
		echo "<failure>$V</failure>" >junit.xml; chmod +x junit.xml
		touch reports/deep/a.xml reports/other.txt reports/.mvn/extensions.xml reports/.git/config linked/b.xml out/c unnamed.xml
		ln -s `+r.root+`/.credentials reports/link.xml; mkfifo reports/pipe.xml; ln -s /etc etc; echo changed >README.md
		exit 3`, inOverlay, "DEPLOY_TOKEN="+secret, "FUMEHOOD_ON_SECRET=redact", "FUMEHOOD_WRITABLE=README.md",
		"FUMEHOOD_KEEP=junit.xml\nreports/**/*.xml\nreports/.git/*\nlinked/*\netc/passwd\nREADME.md\nout")
	call.Dir += "/sub"
	result := call.Expect(t, 3)
	if got, want := r.changes(t), "?? junit.xml\n?? linked\n?? out/c\n?? reports/deep/a.xml"; got != want {
		t.Errorf("the checkout has\n%s\nwant\n%s", got, want)
	}
	if info, _ := os.Stat(r.workspace + "/junit.xml"); info.Mode()&0o111 != 0 || testkit.ReadTree(t, elsewhere) != "" {
		t.Errorf("junit.xml has the mode %v, and the link's target holds %q", info.Mode(), testkit.ReadTree(t, elsewhere))
	}
	testkit.Contains(t, testkit.ReadFile(t, r.workspace, "junit.xml"), "<failure>[REDACTED:DEPLOY_TOKEN]</failure>")
	testkit.Contains(t, result.Stderr, "reports/link.xml: it is a symbolic link", "reports/pipe.xml: it is not a regular file", "README.md: this glob of keep matches no new file")

	r.step(t, 0, "echo again >junit.xml", inOverlay, "FUMEHOOD_KEEP=*.xml")
	r.step(t, 123, inHalves(secret)+`echo "$V" >junit.xml`, inOverlay, "FUMEHOOD_KEEP=*.xml", "DEPLOY_TOKEN="+secret)
	testkit.Contains(t, testkit.ReadFile(t, r.workspace, "junit.xml"), "again")
	testkit.Contains(t, r.step(t, 125, "true", "FUMEHOOD_KEEP=*.xml").Stderr, "set workspace to")
}

func TestWithheldVariablesAreNamedAndEnvTakesGlobs(t *testing.T) {
	r, secret, dir := newSelfHosted(t), testkit.Secret(), t.TempDir()
	env := []string{"NODE_ENV=test", "NODE_OPTIONS=--trace", "NODE_AUTH_TOKEN=" + secret, "NODE_COPY=x" + secret, "NODE_PASSWORD=short", "OTHER=1"}
	const script = `env | grep -E '^(NODE_|OTHER|HOME=|RUNNER_TOOL)' | sort | tr '\n' ' '`
	bare := r.step(t, 0, script, env...)
	testkit.Contains(t, bare.Stderr, "withheld from the sandbox: NODE_AUTH_TOKEN NODE_COPY NODE_ENV NODE_OPTIONS NODE_PASSWORD OTHER.", "FUMEHOOD_ENV")
	testkit.Lacks(t, bare.Output(), "=test")

	some := r.step(t, 0, script, append(env, "FUMEHOOD_ENV=NODE_*")...)
	testkit.Contains(t, some.Output(), " NODE_ENV=test NODE_OPTIONS=--trace ", "may be a secret: NODE_AUTH_TOKEN NODE_COPY NODE_PASSWORD.")
	testkit.Lacks(t, some.Stdout, "OTHER", "NODE_AUTH", "NODE_COPY", "NODE_PASSWORD")
	all := r.step(t, 0, script, append(env, "FUMEHOOD_ENV=*")...).Stdout
	testkit.Contains(t, all, "OTHER=1")
	testkit.Lacks(t, all, "NODE_AUTH", r.root)

	testkit.WriteFiles(t, dir, map[string]string{"ceiling.yml": "env: [NODE_*]\n"})
	ceiling := "FUMEHOOD_CEILING=" + dir + "/ceiling.yml"
	r.step(t, 0, "true", ceiling, "FUMEHOOD_ENV=NODE_ENV\nNODE_O*\nNODE_X=1")
	r.step(t, 125, "true", ceiling, "FUMEHOOD_ENV=N*")

	command := testkit.Call{Dir: r.workspace, Env: env, Args: []string{"run", "--", "sh", "-c", "echo $NODE_ENV $OTHERS"}}
	testkit.Contains(t, command.Expect(t, 0).Stderr, "withheld from the sandbox: NODE_ENV.")
}
