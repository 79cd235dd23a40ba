//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestNoCredentialIsInside(t *testing.T) {
	secret, inGit := testkit.Secret(), testkit.Secret()
	l := newLocal(t, oneFile, "DEPLOY_TOKEN="+secret, "ANTHROPIC_API_KEY="+secret, "UNNAMED="+secret)
	testkit.Git(t, l.dir, "config", "http.https://example.com/.extraheader", "AUTHORIZATION: bearer "+inGit)
	// rev keeps the redactor from hiding a failure of the sandbox.
	script := `{ env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline .git/config ` + l.dir + `/.git/config; ls -l /proc/self/fd/; echo looked; } 2>/dev/null | tr '\0' '\n' | LC_ALL=C tr -cd '\n -~' | rev`
	reversed := func(s string) string {
		b := []byte(s)
		slices.Reverse(b)
		return string(b)
	}
	control := exec.Command("bash", "-c", strings.ReplaceAll(script, "[0-9]*", "$$"))
	control.Dir, control.Env = l.dir, l.env
	bare, _ := control.Output()
	testkit.Contains(t, reversed(string(bare)), secret, inGit)

	seen := reversed(l.run(0, script, "--provider", "anthropic").Stdout)
	testkit.Contains(t, seen, "looked", "ANTHROPIC_API_KEY=")
	testkit.Lacks(t, seen, secret, inGit, "UNNAMED")
}

func TestNoDescriptorIsInherited(t *testing.T) {
	l := newLocal(t, oneFile)
	for _, isolation := range []string{"namespaces", "landlock"} {
		cmd := l.call("ls /proc/$$/fd; true", "--isolation", isolation).Command(t)
		cmd.ExtraFiles = slices.Repeat([]*os.File{os.Stdin}, 9)
		if out, err := cmd.Output(); string(out) != "0\n1\n2\n" || err != nil {
			t.Errorf("%s: the descriptors are %s, %v", isolation, out, err)
		}
	}
}

func TestASecretOnItsWayInStopsTheRun(t *testing.T) {
	secret := testkit.Secret()
	l := newLocal(t, oneFile, "DEPLOY_TOKEN="+secret, "COPY=x"+secret)
	expect := func(where, script string, flags ...string) {
		t.Helper()
		result := l.run(123, script, flags...)
		testkit.Contains(t, result.Stderr, where, "DEPLOY_TOKEN")
		testkit.Lacks(t, result.Output()+testkit.ReadTree(t, l.out), secret, "it ran")
	}
	expect("the variable DEPLOY_TOKEN", "echo it ran", "--env", "DEPLOY_TOKEN")
	expect("the variable COPY", "echo it ran", "--env", "COPY")
	expect("the command line", "echo it ran "+secret)
	testkit.WriteFiles(t, l.dir, map[string]string{".env": "KEY=" + secret})
	l.run(0, "test ! -e .env")
	expect("the file .env", "echo it ran", "--include", ".env")
	testkit.WriteFiles(t, l.dir, map[string]string{"named/" + secret: ""})
	expect("the name of a file", "echo it ran", "--include", "named")
	expect("the tools file", "echo it ran", "--tools", writeTemp(t, "tools: {} # "+secret))
	testkit.Contains(t, testkit.Call{Dir: l.dir, Env: l.env, Args: []string{"shell", writeTemp(t, ": "+secret)}}.Expect(t, 123).Stderr, "the step's script")
	l.stdin = secret + "\n"
	expect("the standard input", "rev; sleep 60")

	l.stdin, l.env = "", []string{"PIN=1234"} // too short to be recognised anywhere
	l.run(0, "true", "--env", "PIN")
	testkit.Contains(t, l.run(123, "true", "--env", "PIN", "--secret-env", "PIN").Stderr, "the variable PIN")
}

func TestASecretInThePromptStopsTheRun(t *testing.T) {
	key, bin := testkit.Secret(), t.TempDir()
	testkit.WriteFiles(t, bin, map[string]string{"codex": "#!/bin/sh\necho it ran\n"})
	l := newLocal(t, oneFile, "OPENAI_API_KEY="+key, "PATH="+bin+":"+os.Getenv("PATH"))
	ask := func(prompt string) testkit.Call {
		return testkit.Call{Dir: l.dir, Env: l.env, Args: []string{"run", "--agent", "codex", "--prompt-file", writeTemp(t, prompt)}}
	}
	testkit.Contains(t, ask("Look.").Expect(t, 125).Stdout, "it ran")
	testkit.Contains(t, ask("Use "+key).Expect(t, 123).Stderr, "the prompt holds the secret OPENAI_API_KEY")
}

func TestThePolicyCannotDisplaceTheBroker(t *testing.T) {
	l := newLocal(t, oneFile, "OPENAI_API_KEY="+testkit.Secret())
	flags := []string{"--env", "OPENAI_BASE_URL=mine"}
	testkit.Contains(t, l.run(0, "echo $OPENAI_BASE_URL", flags...).Stdout, "mine")
	testkit.Contains(t, l.run(0, "echo $OPENAI_BASE_URL", append(flags, "--provider", "openai")...).Stdout, "http://127.0.0.1:")
}

func TestEveryOutputIsRedacted(t *testing.T) {
	secret, token := testkit.Secret(), "ghp_"+strings.ToUpper(testkit.Secret() + testkit.Secret())[4:40]
	l := newLocal(t, oneFile, "DEPLOY_TOKEN="+secret)
	spread := func(value string) string {
		return `s=` + guess(value) + `; /bin/echo $s; echo $s | base64 >&2; cd $FUMEHOOD_OUTBOX; echo "Found $s" >review.md; echo $s | gzip >files/$s.gz`
	}
	result := l.run(123, spread(secret))
	testkit.Contains(t, result.Stderr, "holds the secret DEPLOY_TOKEN", "alert: secrets or placeholders")
	testkit.Lacks(t, result.Output()+testkit.ReadTree(t, l.out), secret, "review.md\n")

	testkit.Contains(t, l.run(123, `echo `+guess(secret)+` >$FUMEHOOD_OUTBOX/review.md`).Stderr, "alert: secrets or placeholders")

	result = l.run(0, spread(secret), "--on-secret", "redact")
	testkit.Contains(t, result.Stdout, "[REDACTED:DEPLOY_TOKEN]\n", "Found")
	testkit.Lacks(t, result.Output()+testkit.ReadTree(t, l.out), secret)
	testkit.Call{Args: []string{"scan", l.out}, Env: l.env}.Expect(t, 0)

	testkit.Lacks(t, l.run(0, spread(token)).Output()+testkit.ReadTree(t, l.out), token)
	l.run(123, spread(token), "--on-secret", "block")
}
