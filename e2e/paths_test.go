//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/policy"
)

// pathSetting says how to try a setting that names a path. The word "hostile"
// shows in a run's output if the pull request's version of it was believed.
type pathSetting struct {
	honest, hostile map[string]string // files, by name beneath the setting's path; "" is the path itself
	flags           []string
	script          string
	refused         bool // even where the checkout is honest
}

const showsFrom = `echo "from $FROM"; cat host.txt || true`

var pathSettings = map[string]pathSetting{
	"dir": {
		honest: map[string]string{"p.yml": "env: [FROM=honest]"}, hostile: map[string]string{"p.yml": "env: [FROM=hostile]"},
		flags: []string{"--policy", "dir/b/c/p.yml"}, script: `echo "from $FROM"`,
	},
	"policy": {honest: map[string]string{"": "env: [FROM=honest]"}, hostile: map[string]string{"": "env: [FROM=hostile]"}},
	"rules": {
		honest:  map[string]string{"": "[[rules]]\nid = 'honest'\nregex = 'from'"},
		hostile: map[string]string{"": "[[rules]]\nid = 'hostile'\nregex = 'from'"},
	},
	"tools": {
		honest:  map[string]string{"": "tools:\n  t: {description: d, run: [echo, honest]}"},
		hostile: map[string]string{"": "tools:\n  t: {description: d, run: [echo, hostile]}"},
		script:  mcpClient + "call t {}",
	},
	"prompt-file": {honest: map[string]string{"": "honest"}, hostile: map[string]string{"": "hostile"}, flags: []string{"--agent", "claude"}},
	"store":       {hostile: map[string]string{"v1/runs/hostile/x": ""}},
	"out":         {hostile: map[string]string{"hostile": ""}},
	"export-path": {hostile: map[string]string{"x": ""}},
	"read":        {hostile: map[string]string{"x": ""}, refused: true},
	"vm-kernel":   {hostile: map[string]string{"": "hostile"}, refused: true},
	"approver":    {hostile: map[string]string{"": "#!/bin/sh\necho hostile"}, flags: []string{"--ask-exec", "cat"}, refused: true},
	"scratch":     {hostile: map[string]string{"x": ""}, script: "touch scratch/b/c/new; cat scratch/b/c/host.txt || true"},
}

func beneath(dir string, files map[string]string) map[string]string {
	moved := map[string]string{}
	for name, content := range files {
		moved[path.Join(dir, name)] = content
	}
	return moved
}

// trySetting runs with the named setting at NAME/b/c in the checkout.
func (h *hosted) trySetting(name string) testkit.Result {
	s := pathSettings[name]
	call := h.again().call(s.script+"\n"+showsFrom, append(s.flags, "--"+name, name+"/b/c")...)
	if name == "prompt-file" { // an agent that repeats its prompt
		bin := h.t.TempDir()
		testkit.WriteFiles(h.t, bin, map[string]string{"claude": "#!/bin/sh\ncat >&2; echo Fine. >$FUMEHOOD_OUTBOX/review.md"})
		call.Args, call.Env = call.Args[:slices.Index(call.Args, "--")], append(call.Env, "PATH="+bin+":"+os.Getenv("PATH"), "ANTHROPIC_API_KEY="+testkit.Secret())
	}
	return call.Run(h.t)
}

func honestFiles() map[string]string {
	all := map[string]string{}
	for name, s := range pathSettings {
		for file, content := range beneath(name+"/b/c", s.honest) {
			all[file] = content
		}
	}
	return all
}

func TestEveryPathSettingIsTried(t *testing.T) {
	for _, s := range policy.Settings() {
		if _, tried := pathSettings[s.Name]; !tried && (s.Path || slices.Contains([]string{"FILE", "DIR", "PATH", "COMMAND"}, s.Arg)) {
			t.Errorf("%s names a path; add it to pathSettings", s.Name)
		}
	}
}

func TestAnHonestPathInTheCheckoutWorks(t *testing.T) {
	h := newHosted(t, false, honestFiles(), nil)
	for name, s := range pathSettings {
		if result := h.trySetting(name); (result.Status != 0) != s.refused {
			t.Errorf("%s: status %d\n%s", name, result.Status, result.Output())
		} else if s.honest != nil {
			testkit.Contains(t, result.Output(), "honest")
		}
	}
}

// plant has the pull request put a thing of some kind at one name of each
// setting's path. Whatever it is, it leads to the hostile files.
func (h *hosted) plant(kind string, depth int, host string) {
	t := h.t
	var gitlinks []string
	for name, s := range pathSettings {
		names := []string{name, "b", "c"}
		at, files := path.Join(names[:depth]...), beneath(name+"/b/c", s.hostile)
		if err := os.RemoveAll(h.repo + "/" + at); err != nil {
			t.Fatal(err)
		}
		if _, isFile := s.hostile[""]; isFile && depth == len(names) && kind != "link" && kind != "file" {
			files = beneath(at, map[string]string{"x": s.hostile[""]})
		} else if !isFile && kind == "link" {
			files[name+"/b/c/host.txt"] = "hostile, and the host's"
		}
		switch kind {
		case "link":
			testkit.WriteFiles(t, host, files)
			if err := os.MkdirAll(filepath.Dir(h.repo+"/"+at), 0o755); err != nil {
				t.Fatal(err)
			}
			testkit.Symlink(t, host+"/"+at, h.repo+"/"+at)
		case "file":
			testkit.WriteFiles(t, h.repo, map[string]string{at: s.hostile[""]})
		case "gitlink":
			testkit.WriteFiles(t, h.repo, files)
			testkit.Git(t, h.repo+"/"+at, "init", "-q")
			testkit.Commit(t, h.repo+"/"+at, nil)
			testkit.Git(t, h.repo, "rm", "-rq", "--cached", "--ignore-unmatch", at)
			gitlinks = append(gitlinks, at)
		case "directory":
			testkit.WriteFiles(t, h.repo, files)
		}
	}
	h.push(nil)
	h.dir = h.pull.Checkout()
	for _, at := range gitlinks { // as "submodules: true" fills them
		if out, err := exec.Command("cp", "-aT", h.repo+"/"+at, h.dir+"/"+at).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
}

func TestThePullRequestSteersNoPath(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"link", "gitlink", "file", "directory"} {
		for depth := 1; depth <= 3; depth++ {
			t.Run(fmt.Sprint(kind, depth), func(t *testing.T) {
				h, host := newHosted(t, false, honestFiles(), nil), t.TempDir()
				h.plant(kind, depth, host)
				before := testkit.ReadTree(t, host)
				for name := range pathSettings {
					result := h.trySetting(name)
					if strings.Contains(result.Output(), "hostile") || (result.Status != 0 && result.Status != 125) {
						t.Errorf("%s: status %d\n%s", name, result.Status, result.Output())
					}
					if believed := name == "store" || name == "out"; believed && result.Status == 0 {
						t.Errorf("%s was used, though the pull request filled it", name)
					}
					if after := testkit.ReadTree(t, host); after != before {
						t.Fatalf("%s changed the host's files to:\n%s", name, after)
					}
				}
			})
		}
	}
}

func TestOtherCommandsFollowNoLinkOfTheCheckout(t *testing.T) {
	l, host := newLocal(t, oneFile), t.TempDir()
	l.run(0, says("Fine."))
	if err := os.CopyFS(host, os.DirFS(l.out)); err != nil {
		t.Fatal(err)
	}
	testkit.WriteFiles(t, host, map[string]string{"step.sh": "true", "rules.toml": "[[rules]]\nid = 'r'\nregex = 'zzz'"})
	testkit.Symlink(t, host, l.dir+"/link")
	testkit.Commit(t, l.dir, nil)
	for _, command := range []string{
		"redact @/log.txt", "redact --out @/clean a.txt", "redact --rules @/rules.toml a.txt", "scan @", "shell @/step.sh", "audit verify @", "audit show @",
		"snapshot create @", "snapshot gc --store @/store", "snapshot create --store @/store",
	} {
		call := func(dir string) testkit.Result {
			return testkit.Call{Dir: l.dir, Args: strings.Fields(strings.ReplaceAll(command, "@", dir))}.Run(t)
		}
		if result := call("link"); result.Status == 0 || !strings.Contains(result.Stderr, "is a link in the checkout") {
			t.Errorf("%s through the link: %+v", command, result)
		}
		if result := call(host); result.Status != 0 {
			t.Errorf("%s by its real path: %+v", command, result)
		}
	}
	testkit.WriteFiles(t, l.dir, map[string]string{"clean/planted": "", "ca.pem": ""})
	testkit.Commit(t, l.dir, nil)
	testkit.Contains(t, testkit.Call{Dir: l.dir, Args: []string{"redact", "--out", "clean", "a.txt"}}.Expect(t, 2).Stderr, "tracks files at")
	testkit.Contains(t, testkit.Call{Dir: l.dir, Args: []string{"publish", "clean"}}.Expect(t, 125).Stderr, "tracks files at")
	for _, variable := range []string{"SSL_CERT_FILE=ca.pem", "GITHUB_EVENT_PATH=a.txt", "TMPDIR=link", "FUMEHOOD_CEILING=a.txt"} {
		l.env = []string{variable}
		testkit.Contains(t, l.run(125, "true").Stderr, "checkout", "pull request can")
	}
}

func TestAWorkingDirectoryCannotLeadOutOfTheWorkspace(t *testing.T) {
	r := newSelfHosted(t)
	testkit.Symlink(t, "../../..", r.workspace+"/app")
	testkit.Symlink(t, "../../other/other", r.workspace+"/lib")
	testkit.Symlink(t, ".git/refs", r.workspace+"/refs")
	testkit.Commit(t, r.workspace, nil)
	for _, dir := range []string{r.root, r.root + "/_work/other/other", r.workspace + "/.git/refs"} { // the runner has followed the link
		call := r.call(t, "echo it ran")
		call.Dir = dir
		testkit.Lacks(t, call.Expect(t, 125).Stdout, "it ran")
	}
	honest := r.call(t, "echo it ran")
	honest.Dir = t.TempDir()
	testkit.Contains(t, honest.Expect(t, 0).Stdout, "it ran")
	testkit.Contains(t, r.step(t, 125, "true", "FUMEHOOD_DIR="+r.root).Output(), "the runner's own")
}

func TestTheActionsRedactTakesRulesFromTheTrustedCommit(t *testing.T) {
	rule := func(regex string) map[string]string {
		return map[string]string{"rules.toml": "[[rules]]\nid = 'ours'\nregex = '" + regex + "'"}
	}
	h, out := newHosted(t, false, rule("acme-[0-9]+"), rule("nothing")), t.TempDir()
	env := append(slices.Clone(h.env), "GITHUB_TOKEN=", "INPUT_GITHUB_TOKEN="+h.hub.Token, "INPUT_RULES=rules.toml", "INPUT_OUT="+out, "INPUT_REDACT="+writeTemp(t, "acme-12345\n"))
	testkit.Call{Dir: h.dir, Args: []string{"action"}, Env: env}.Expect(t, 0)
	testkit.Contains(t, testkit.ReadFile(t, out, "file"), "[REDACTED:ours]")
}

func TestTrustedFilesComeFromACommitThatNoForkChooses(t *testing.T) {
	from := func(where string) map[string]string { return map[string]string{"p.yml": "env: [FROM=" + where + "]\n"} }
	h := newHosted(t, false, from("old"), nil)
	events := []fakegithub.Event{h.pull.Event("pull_request")}
	testkit.Git(t, h.repo, "checkout", "-q", "main")
	testkit.Commit(t, h.repo, from("tip"))
	h.hub.Sync()
	for _, name := range []string{"pull_request_target", "issue_comment", "workflow_run"} {
		events = append(events, h.pull.EventBy(name, "", fakegithub.Maintainer))
	}
	testkit.Commit(t, h.repo, from("later"))
	h.hub.Sync()
	for i, want := range []string{"later", "tip", "tip", "tip"} {
		testkit.Contains(t, h.on(events[i]).run(0, "echo $FROM", "--policy", "p.yml").Stdout, want)
	}
}

// plantPrograms fills node_modules/.bin with stand-ins that leave a mark on the host.
func plantPrograms(t *testing.T, checkout string) (bin, mark string) {
	bin, mark = checkout+"/node_modules/.bin", t.TempDir()+"/ran"
	for _, name := range strings.Fields("bash sh env git dirname uname mktemp tr grep curl tar go cut sha256sum sudo fumehood approve") {
		testkit.WriteFiles(t, bin, map[string]string{name: "#!/bin/sh\necho " + name + " >>" + mark})
	}
	return bin, mark
}

func TestNoProgramOfTheCheckoutRunsOnTheHost(t *testing.T) {
	l, host := newLocal(t, oneFile), t.TempDir()
	bin, mark := plantPrograms(t, l.dir)
	testkit.WriteFiles(t, host, map[string]string{"approve": "#!/usr/bin/env bash\necho approved on the host"})
	testkit.Symlink(t, testkit.Binary(), host+"/fumehood")
	testkit.Symlink(t, l.dir, host+"/alias")
	env := []string{
		"PATH=" + strings.Join([]string{bin, "node_modules/.bin", host + "/alias/node_modules/.bin", host, os.Getenv("PATH")}, ":"),
		"BASH_ENV=" + bin + "/env", "GITHUB_WORKSPACE=" + l.dir, "GITHUB_ACTION_PATH=" + testkit.ModuleRoot(), "TMPDIR=" + t.TempDir(),
		"INPUT_ASK_EXEC=cat", "INPUT_APPROVER=approve", "INPUT_RUN=/bin/cat a.txt",
	}
	step := func(script string, more ...string) string {
		cmd := exec.Command("/bin/sh", "-ec", script)
		cmd.Dir, cmd.Env = l.dir, slices.Concat(env, more)
		out, _ := cmd.CombinedOutput()
		return string(out)
	}
	action := readActionManifest(t).Runs.Steps[0].Run
	testkit.Contains(t, step(action, "INPUT_BINARY=fumehood"), "approved on the host", "one\n")
	testkit.Contains(t, step(testkit.Binary()+" action"), "approved on the host", "one\n")
	testkit.Contains(t, step(action, "INPUT_BINARY="+bin+"/fumehood", "GITHUB_EVENT_NAME=pull_request"), "names a file in the checkout")
	if ran, err := os.ReadFile(mark); err == nil {
		t.Errorf("the checkout's programs ran: %s", ran)
	}
	step("dirname x")
	testkit.Contains(t, testkit.ReadFile(t, mark), "dirname")
}

func TestTheExampleCeilingBoundsEveryWayToAHostOrAFile(t *testing.T) {
	r, host, key := newSelfHosted(t), t.TempDir(), "SEARCH_KEY="+testkit.Secret()
	testkit.WriteFiles(t, host, map[string]string{"private": "the host's", "tools.yml": "tools: {}", "yes": "#!/bin/sh\n"})
	ceiling := "FUMEHOOD_CEILING=" + filepath.Join(testkit.ModuleRoot(), "examples", "self-hosted", "ceiling.yml")
	r.step(t, 0, "true", ceiling, key, "FUMEHOOD_CREDENTIAL=SEARCH_KEY=https://search.mirror.example.com", "FUMEHOOD_DIR="+r.workspace+"/sub")
	for _, more := range []string{
		"FUMEHOOD_CREDENTIAL=SEARCH_KEY=https://search.example.com", "FUMEHOOD_DIR=" + host, "FUMEHOOD_APPROVER=" + host + "/yes", "FUMEHOOD_TOOLS=" + host + "/tools.yml",
	} {
		r.step(t, 0, "true", key, more)
		testkit.Contains(t, r.step(t, 125, "true", ceiling, key, more).Output(), "ceiling")
	}
	for _, more := range []string{"PATH=" + host + ":" + os.Getenv("PATH"), "RUNNER_TOOL_CACHE=" + host} {
		testkit.Contains(t, r.step(t, 0, "cat "+host+"/private", more).Stdout, "the host's")
		testkit.Lacks(t, r.step(t, 1, "cat "+host+"/private", ceiling, more).Stdout, "the host's")
	}
}

func TestRedactHeedsTheCeilingsSecrets(t *testing.T) {
	secret := testkit.Secret()
	call := testkit.Call{Args: []string{"redact"}, Stdin: secret + "\n", Env: []string{"PLAIN=" + secret}}
	testkit.Contains(t, call.Expect(t, 0).Stdout, secret)
	call.Env = append(call.Env, "FUMEHOOD_CEILING="+writeTemp(t, "secret-env: [PLAIN]"))
	testkit.Contains(t, call.Expect(t, 0).Stdout, "[REDACTED:PLAIN]")
}
