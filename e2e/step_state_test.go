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
	call := r.call(t, inLetters(secret)+`cd ..; mkdir -p reports/deep reports/.mvn reports/.git linked out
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

	r.step(t, 0, "echo again >junit.xml", "FUMEHOOD_KEEP=*.xml")
	r.step(t, 123, inLetters(secret)+`echo "$V" >junit.xml`, inOverlay, "FUMEHOOD_KEEP=*.xml", "DEPLOY_TOKEN="+secret)
	testkit.Contains(t, testkit.ReadFile(t, r.workspace, "junit.xml"), "again")
	testkit.Contains(t, r.step(t, 125, "true", "FUMEHOOD_KEEP=*.xml", "FUMEHOOD_WORKSPACE=read-only").Stderr, "set workspace to")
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

const inJob = "FUMEHOOD_WORKSPACE=job"

func TestAJobsWrappedStepsGoOnFromEachOther(t *testing.T) {
	r, value := newSelfHosted(t), testkit.Secret()
	r.step(t, 0, inLetters(value)+`mkdir -p deps/bin empty ~/.cache; printf '#!/bin/sh\necho compiled >"$1"\n' >deps/cc; chmod 555 deps/cc
		ln -s ../cc deps/bin/compile; touch -d 2020-02-02 deps/cc; echo module >~/.cache/m; echo temporary >"$RUNNER_TEMP/t"
		echo rewritten >README.md; rm sub/file.txt; chmod 555 deps
		echo "::add-mask::$V"; printf '%s\n' "HIDDEN=$V" GITHUB_OUTPUT=/dev/null >>"$GITHUB_ENV"; echo "$PWD/deps/bin" >>"$GITHUB_PATH"`, inJob)
	if passed := r.commandFile(t, "ENV") + r.commandFile(t, "PATH"); passed != "" {
		t.Errorf("later steps that are not wrapped get %q", passed)
	}
	r.step(t, 4, `compile program; rmdir empty; exit 4`, inJob)
	last := r.step(t, 0, `cat program README.md ~/.cache/m "$RUNNER_TEMP/t"; date -r deps/cc +%F; ls . sub; echo "$HIDDEN"
		echo a=b >>"$GITHUB_OUTPUT"; echo passed >junit.xml`, inJob, "FUMEHOOD_KEEP=junit.xml")
	testkit.Contains(t, last.Stdout, "compiled\nrewritten\nmodule\ntemporary\n2020-02-02\n", "[REDACTED:add-mask]")
	testkit.Lacks(t, last.Stdout, "empty", "file.txt", value)
	if changes := r.changes(t); changes != "?? junit.xml" || r.variables(t, "OUTPUT")["a"] != "b" {
		t.Errorf("the checkout has %q, and the outputs are %q", changes, r.variables(t, "OUTPUT"))
	}

	const clean = `test ! -e program -a ! -e ~/.cache/m -a -z "${HIDDEN:-}"; grep 'the top' README.md`
	r.step(t, 1, clean, inJob)
	testkit.Contains(t, r.step(t, 0, inLetters(value)+clean+`; echo "$V"`, inOverlay).Stdout, "[REDACTED:add-mask]")
	r.step(t, 0, clean, inJob, "RUNNER_TRACKING_ID=the-next-job")
}

func TestAJobsFilesAreBoundedAndNoReviewGetsThem(t *testing.T) {
	r, dir := newSelfHosted(t), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"overlay.yml": "workspace: overlay\n", "writable.yml": "writable: []\n"})
	testkit.Contains(t, r.step(t, 125, "true", inJob, "FUMEHOOD_CEILING="+dir+"/overlay.yml").Stderr, "ceiling")
	r.step(t, 123, "echo x >README.md", inJob, "FUMEHOOD_CEILING="+dir+"/writable.yml")
	review := testkit.Call{Dir: r.workspace, Env: r.env, Args: []string{"run", "--workspace", "job", "--", "true"}}
	testkit.Contains(t, review.Expect(t, 125).Stderr, "use overlay")
}
