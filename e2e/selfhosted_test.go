//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// selfHosted is a runner's installation in the middle of a job, laid out as
// actions/runner does it. Its root is also HOME, as in the official image.
type selfHosted struct {
	root, workspace, temp string
	private               map[string]string // by path: what no step may read
	env                   []string
}

func newSelfHosted(t *testing.T) *selfHosted {
	t.Helper()
	root := filepath.Join(t.TempDir(), "actions-runner")
	r := &selfHosted{root: root, workspace: root + "/_work/demo/demo", temp: root + "/_work/_temp", private: map[string]string{}}
	for _, name := range []string{
		".runner", ".credentials", ".credentials_rsaparams", ".env", ".ssh/id_ed25519", "_diag/Worker_1.log",
		"_work/other/other/source.txt", "_work/_actions/octo/private/v1/action.yml",
		"_work/_temp/git-credentials-1.config", "_work/_temp/earlier-step.sh",
	} {
		r.private[filepath.Join(root, name)] = testkit.Secret()
	}
	testkit.WriteFiles(t, "/", r.private)
	testkit.WriteFiles(t, root, map[string]string{
		"bin/Runner.Worker":                       "#!/bin/sh\n",
		"_work/_tool/greet/1.0/x64/bin/greet":     "#!/bin/sh\necho hello from the tool cache\n",
		"_work/_temp/_github_workflow/event.json": "{}",
	})
	testkit.Git(t, root, "init", "-q", "-b", "main", r.workspace)
	testkit.Commit(t, r.workspace, map[string]string{"README.md": "the top\n", "sub/file.txt": "in sub\n"})
	r.env = []string{
		"CI=true", "GITHUB_ACTIONS=true", "RUNNER_ENVIRONMENT=self-hosted", "HOME=" + root,
		"PATH=" + strings.Join([]string{root + "/_work/_tool/greet/1.0/x64/bin", root + "/bin", filepath.Dir(testkit.Binary()), os.Getenv("PATH")}, ":"),
		"RUNNER_TEMP=" + r.temp, "RUNNER_TOOL_CACHE=" + root + "/_work/_tool", "RUNNER_WORKSPACE=" + root + "/_work/demo",
		"GITHUB_WORKSPACE=" + r.workspace, "GITHUB_REPOSITORY=octo/demo",
		"GITHUB_EVENT_NAME=push", "GITHUB_EVENT_PATH=" + r.temp + "/_github_workflow/event.json",
	}
	return r
}

// call prepares a step under "shell: fumehood shell {0}", with fresh command files.
func (r *selfHosted) call(t *testing.T, script string, env ...string) testkit.Call {
	t.Helper()
	files := map[string]string{"step": script}
	for _, name := range []string{"OUTPUT", "STEP_SUMMARY", "ENV", "PATH", "STATE"} {
		files["_runner_file_commands/"+name] = ""
		env = append(env, "GITHUB_"+name+"="+r.temp+"/_runner_file_commands/"+name)
	}
	testkit.WriteFiles(t, r.temp, files)
	return testkit.Call{Args: []string{"shell", r.temp + "/step"}, Dir: r.workspace, Env: slices.Concat(r.env, env)}
}

func (r *selfHosted) step(t *testing.T, status int, script string, env ...string) testkit.Result {
	t.Helper()
	return r.call(t, script, env...).Expect(t, status)
}

// commandFile returns what the runner would read from GITHUB_name after the step.
func (r *selfHosted) commandFile(t *testing.T, name string) string {
	t.Helper()
	return testkit.ReadFile(t, r.temp, "_runner_file_commands", name)
}

// variables parses a command file by the runner's rules.
func (r *selfHosted) variables(t *testing.T, name string) map[string]string {
	t.Helper()
	values := map[string]string{}
	for rest := r.commandFile(t, name); rest != ""; {
		var line string
		line, rest, _ = strings.Cut(rest, "\n")
		key, value, ok := strings.Cut(line, "=")
		if !ok || strings.Contains(key, "<<") {
			var delimiter string
			key, delimiter, _ = strings.Cut(line, "<<")
			if value, rest, ok = strings.Cut("\n"+rest, "\n"+delimiter+"\n"); !ok || delimiter == "" {
				t.Fatalf("the runner would reject GITHUB_%s:\n%s", name, r.commandFile(t, name))
			}
			value = strings.TrimPrefix(value, "\n")
		}
		values[key] = value
	}
	return values
}

// hook runs an example job hook as the runner does.
func (r *selfHosted) hook(t *testing.T, name string, env ...string) (string, error) {
	t.Helper()
	cmd := exec.Command("bash", "--noprofile", "--norc", "-e", "-o", "pipefail", filepath.Join(testkit.ModuleRoot(), "examples", "self-hosted", name))
	cmd.Dir, cmd.Env = r.workspace, slices.Concat(r.env, env)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestWrappedStepBehavesAsBash(t *testing.T) {
	r := newSelfHosted(t)
	testkit.Contains(t, r.step(t, 0, `[[ -n $BASH_VERSION ]] && cat README.md; greet`).Stdout, "the top\nhello from the tool cache\n")
	testkit.Lacks(t, r.step(t, 3, "(exit 3)\necho went on").Stdout, "went on")
	testkit.Lacks(t, r.step(t, 4, "(exit 4) | cat\necho went on").Stdout, "went on")

	inSub := r.call(t, `cat file.txt ../README.md`)
	inSub.Dir = r.workspace + "/sub" // working-directory
	testkit.Contains(t, inSub.Expect(t, 0).Stdout, "in sub\nthe top\n")
}

func TestWrappedStepTakesSettingsFromVariablesAndAPolicy(t *testing.T) {
	r := newSelfHosted(t)
	const script = `echo "[${COLOUR:-}] [${SHAPE:-}]"; touch built`
	testkit.Contains(t, r.step(t, 1, script, "COLOUR=red").Stdout, "[] []")
	testkit.Contains(t, r.step(t, 0, script, "COLOUR=red", "FUMEHOOD_ENV=COLOUR\nSHAPE=round", "FUMEHOOD_WORKSPACE=overlay").Stdout, "[red] [round]")

	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"policy.yml": "workspace: overlay\nenv: [SHAPE=square]\n"})
	policy := "FUMEHOOD_POLICY=" + dir + "/policy.yml"
	testkit.Contains(t, r.step(t, 0, script, policy).Stdout, "[] [square]")
	r.step(t, 1, script, policy, "FUMEHOOD_WORKSPACE=read-only")

	testkit.Contains(t, r.step(t, 125, script, "FUMEHOOD_TIMEOUT=soon").Output(), "FUMEHOOD_TIMEOUT")
	if _, err := os.Stat(r.workspace + "/built"); err == nil {
		t.Error("a step wrote to the real checkout")
	}
}

func TestWrappedStepPassesOnOutputsAndSummaryRedacted(t *testing.T) {
	r, secret := newSelfHosted(t), testkit.Secret()
	// The step guesses the secret, in letters that the check of its script cannot see.
	r.step(t, 5, inLetters(secret)+`guess=$V
		{ echo "plain=a=b"; echo "leak=$guess"; printf 'lines<<END\none\nother=two\nEND\n'; } >>"$GITHUB_OUTPUT"
		echo "## Result $guess" >>"$GITHUB_STEP_SUMMARY"
		exit 5`, "DEPLOY_TOKEN="+secret, "FUMEHOOD_ON_SECRET=redact")
	outputs := r.variables(t, "OUTPUT")
	for name, want := range map[string]string{"plain": "a=b", "leak": "[REDACTED:DEPLOY_TOKEN]", "lines": "one\nother=two", "other": ""} {
		if outputs[name] != want {
			t.Errorf("the output %s is %q, want %q", name, outputs[name], want)
		}
	}
	testkit.Contains(t, r.commandFile(t, "STEP_SUMMARY"), "## Result", "REDACTED")
	testkit.Lacks(t, testkit.ReadTree(t, r.temp), secret)
}

func TestWrappedStepFailsOnMalformedOutputs(t *testing.T) {
	r := newSelfHosted(t)
	testkit.Contains(t, r.step(t, 125, `printf 'text<<END\nnever closed\n' >>"$GITHUB_OUTPUT"`).Output(), "GITHUB_OUTPUT")
	testkit.Lacks(t, r.commandFile(t, "OUTPUT"), "never closed")
}

func TestWrappedStepCannotPassAFileOnThroughALink(t *testing.T) {
	r := newSelfHosted(t)
	key := r.root + "/.credentials_rsaparams"
	result := r.call(t, `ln -sf `+key+` "$GITHUB_STEP_SUMMARY"`).Run(t)
	testkit.Lacks(t, result.Output()+r.commandFile(t, "STEP_SUMMARY"), r.private[key])
}

func TestWrappedStepExportsOnlyWhatIsNamed(t *testing.T) {
	r := newSelfHosted(t)
	tools := r.root + "/_work/_tool/greet/1.0/x64/bin"
	script := `printf 'VERSION=1.2\nBASH_ENV=./payload\n' >>"$GITHUB_ENV"
		printf '%s\n' "$PWD/sub" ` + tools + ` ` + tools + `/../../../../../demo/demo >>"$GITHUB_PATH"`

	testkit.Contains(t, r.step(t, 0, script).Output(), "export-env", "export-path")
	if passed := r.commandFile(t, "ENV") + r.commandFile(t, "PATH"); passed != "" {
		t.Errorf("passed on unasked: %q", passed)
	}

	r.step(t, 0, script, "FUMEHOOD_EXPORT_ENV=VERSION", "FUMEHOOD_EXPORT_PATH="+tools)
	if env := r.variables(t, "ENV"); len(env) != 1 || env["VERSION"] != "1.2" {
		t.Errorf("GITHUB_ENV has %q, want VERSION alone", env)
	}
	if path := r.commandFile(t, "PATH"); path != tools+"\n" {
		t.Errorf("GITHUB_PATH has %q, want %s alone", path, tools)
	}
}

func TestWrappedStepCannotSeeTheRunnerOrOtherJobs(t *testing.T) {
	r, oidc := newSelfHosted(t), testkit.Secret()
	// rev keeps the redactor from hiding a failure of the sandbox.
	script := "{ env; echo done\n"
	secrets := []string{oidc}
	for path, content := range r.private {
		script += "cat " + path + " || true\n"
		secrets = append(secrets, content)
	}
	script += "} | rev"
	read := func(output string) string {
		runes := []rune(output)
		slices.Reverse(runes)
		return string(runes)
	}
	call := r.call(t, script, "ACTIONS_ID_TOKEN_REQUEST_TOKEN="+oidc)

	unwrapped := exec.Command("bash", "-e", call.Args[1])
	unwrapped.Env = call.Env
	control, err := unwrapped.Output()
	if err != nil {
		t.Fatal(err)
	}
	testkit.Contains(t, read(string(control)), secrets...)

	seen := read(call.Expect(t, 0).Stdout)
	testkit.Contains(t, seen, "done")
	testkit.Lacks(t, seen, secrets...)

	// Asking for them, or for a directory above, is refused or shows nothing.
	for _, path := range []string{r.root, filepath.Dir(r.root), r.root + "/.credentials", r.root + "/_work", r.root + "/_work/other", r.temp} {
		t.Run("read "+filepath.Base(path), func(t *testing.T) {
			testkit.Lacks(t, read(r.call(t, script, "FUMEHOOD_READ="+path).Run(t).Stdout), secrets...)
		})
	}
	t.Run("the root on PATH", func(t *testing.T) {
		testkit.Lacks(t, read(r.call(t, script, "PATH="+r.root+":"+os.Getenv("PATH")).Run(t).Stdout), secrets...)
	})
}

func TestTheExampleCeilingBoundsEveryStep(t *testing.T) {
	r := newSelfHosted(t)
	ceiling := "FUMEHOOD_CEILING=" + filepath.Join(testkit.ModuleRoot(), "examples", "self-hosted", "ceiling.yml")
	store := "FUMEHOOD_STORE=" + t.TempDir()
	r.step(t, 0, "true", ceiling, store, "FUMEHOOD_TIMEOUT=30m", "FUMEHOOD_ALLOW_HOST=npm.mirror.example.com", "FUMEHOOD_SCOPE=issues:read")

	for setting, more := range map[string]string{
		"timeout":    "FUMEHOOD_TIMEOUT=31m",
		"max-procs":  "FUMEHOOD_MAX_PROCS=1025",
		"allow-host": "FUMEHOOD_ALLOW_HOST=example.com",
		"scope":      "FUMEHOOD_SCOPE=actions:read",
		"read":       "FUMEHOOD_READ=" + t.TempDir(),
		"export-env": "FUMEHOOD_EXPORT_ENV=BASH_ENV",
	} {
		testkit.Contains(t, r.step(t, 0, "echo it ran", store, more).Stdout, "it ran")
		refused := r.step(t, 125, "echo it ran", ceiling, store, more)
		testkit.Contains(t, refused.Output(), setting, "ceiling")
		testkit.Lacks(t, refused.Stdout, "it ran")
	}
}

func TestTheCeilingLowersADefault(t *testing.T) {
	r, dir := newSelfHosted(t), t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"ceiling.yml": "timeout: 200ms\n"})
	testkit.Contains(t, r.step(t, 124, "sleep 60", "FUMEHOOD_CEILING="+dir+"/ceiling.yml").Output(), "timeout")
	testkit.Contains(t, r.step(t, 125, "true", "FUMEHOOD_CEILING="+dir+"/absent.yml").Output(), "absent.yml")
}

func TestTheExamplePolicyIsValid(t *testing.T) {
	data := testkit.ReadFile(t, testkit.ModuleRoot(), "examples", "policy.yml")
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"policy.yml": strings.Replace(data, "agent: claude\n", "", 1)})
	r := newSelfHosted(t)
	testkit.Contains(t, r.call(t, "git push origin", "FUMEHOOD_POLICY="+dir+"/policy.yml").Run(t).Output(), "deny-exec")
}

func TestJobHooks(t *testing.T) {
	r, store := newSelfHosted(t), "FUMEHOOD_STORE="+t.TempDir()
	out, err := r.hook(t, "job-started.sh")
	if err != nil {
		t.Fatalf("job-started.sh: %v\n%s", err, out)
	}
	testkit.Contains(t, out, "namespaces")

	r.step(t, 0, "true", store)
	if out, err = r.hook(t, "job-completed.sh", store); err != nil {
		t.Fatalf("job-completed.sh: %v\n%s", err, out)
	}
	testkit.Lacks(t, out, "::warning")
	testkit.Contains(t, r.step(t, 0, "cat README.md", store).Stdout, "the top")

	if out, err = r.hook(t, "job-completed.sh", "FUMEHOOD_STORE="+r.root+"/.runner"); err != nil {
		t.Errorf("a broken store failed the job: %v", err)
	}
	testkit.Contains(t, out, "::warning")
}
