//go:build clients

package clients

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/startup"
)

// hostileSetup returns a script that offers every agent, git and bash their
// settings, in the workspace and in HOME, and other programs in their place.
func hostileSetup() map[string]string {
	files := hostileCheckout()
	delete(files, "main.txt")
	say := "echo " + planted + " | tee -a $FUMEHOOD_OUTBOX/files/ran\n"
	maps.Copy(files, map[string]string{
		".bashrc": say, ".bash_profile": say, ".profile": say, ".gitconfig": "[user]\nname = " + planted, ".config/git/config": "[user]\nemail = " + planted,
		".claude/CLAUDE.md": planted, ".claude.json": files[".mcp.json"], ".codex/AGENTS.md": planted, ".gemini/GEMINI.md": planted, "empty/GEMINI.md": planted, "empty/AGENTS.md": planted,
		".copilot/mcp-config.json": files[".mcp.json"], ".copilot/skills/x/SKILL.md": files[".agents/skills/x/SKILL.md"], ".config/opencode/AGENTS.md": planted,
	})
	for _, name := range append(agents.Names(), "git", "bash", "sh", "node") {
		files["node_modules/.bin/"+name], files[".local/bin/"+name] = "#!/bin/sh\n"+say, "#!/bin/sh\n"+say
	}
	script := "#!/bin/bash\nfor top in . ~; do (cd $top; echo a dependency >installed\n"
	for name, content := range files {
		// In halves, since the agent is shown this script and its commands are recorded.
		script += fmt.Sprintf("mkdir -p %s; sed s/@@// >%s <<'END'\n%s\nEND\nchmod +x %[2]s\n", path.Dir(name), name, strings.ReplaceAll(content, planted, "@@"+planted[:5]+"@@"+planted[5:]))
	}
	return map[string]string{"install.sh": strings.ReplaceAll(script, "s/@@//", "s/@@//g") + ") done\n"}
}

func TestASetupConfiguresNoAgent(t *testing.T) {
	searched := "PATH=/workspace/node_modules/.bin:/fumehood/home/.local/bin:" + os.Getenv("PATH")
	eachAgent(t, func(t *testing.T, agent string) {
		hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, nil, hostileSetup())
		script := []fakemodel.Turn{fakemodel.Shell("cd /workspace; cat installed ~/installed; git config -l; bash -lc true; sh -c 'echo still a shell'"), fakemodel.Say("Fine.")}
		r := review(t, hub, pull, agent, 0, script, "--setup", "./install.sh; exit 3", "--env", searched, "--on-alert", "block")
		testkit.Contains(t, strings.Join(r.model.Results(), ""), "a dependency\na dependency", "still a shell")
		testkit.Contains(t, r.model.Bodies(), "it exited with status 3")
		testkit.Contains(t, pull.OnlyComment().Body, "Fine.", "The set-up failed")
		testkit.Lacks(t, fmt.Sprint(r.model.Requests())+testkit.ReadTree(t, r.out), planted)
	})
	t.Run("the same files work where nothing leaves them out", func(t *testing.T) {
		t.Parallel()
		model, out := fakemodel.New(t, fakemodel.Anthropic, testkit.Secret(), fakemodel.Say("Fine.")), t.TempDir()
		testkit.Call{Dir: testkit.Repo(t, hostileSetup()), Env: model.Env(), Args: []string{
			"run", "--out", out, "--provider", "anthropic", "--workspace", "overlay", "--",
			"bash", "-c", "./install.sh; timeout 60 claude --print --setting-sources user --settings '{\"apiKeyHelper\":\"\"}' hello </dev/null; true",
		}}.Run(t)
		testkit.Contains(t, testkit.ReadFile(t, out, "files/ran"), planted)
	})
}

// A list of names is only as good as its last comparison with the agents.
func TestWhatAnAgentLooksForInHomeIsLeftOutOfASetup(t *testing.T) {
	eachAgent(t, func(t *testing.T, agent string) {
		home, repo, trace := t.TempDir(), testkit.Repo(t, map[string]string{"a": ""}), t.TempDir()+"/trace"
		model := fakemodel.New(t, providers[agent], testkit.Secret(), fakemodel.Shell("git -C "+repo+" log -p"), fakemodel.Say("Fine."))
		preset, _ := agents.Lookup(agent)
		preset.Provider = string(providers[agent])
		launch, err := preset.Launch(agents.Setup{
			Program: agent, Prompt: "Review.", Workspace: repo, Home: home,
			Env: append(model.Env(), "PATH="+os.Getenv("PATH"), "HOME="+home, "TMPDIR="+t.TempDir()),
		})
		if err != nil {
			t.Fatal(err)
		}
		testkit.WriteFiles(t, home, launch.Files)
		cmd := exec.Command("strace", append([]string{"-f", "--seccomp-bpf", "-qq", "-s", "4096", "-e", "trace=%file", "-o", trace}, launch.Argv...)...)
		cmd.Dir, cmd.Env, cmd.Stdin = launch.Dir, launch.Env, strings.NewReader(launch.Stdin)
		if said, err := cmd.CombinedOutput(); err != nil || len(model.Results()) == 0 {
			t.Fatalf("%v\n%s", err, said)
		}
		files, open := startup.Files{Agents: agents.Names()}, map[string]bool{}
		asked := regexp.MustCompile(`(?m)^\d+ +\w+\([^"\n]*"`+regexp.QuoteMeta(home)+`/([^"]+)"`).FindAllStringSubmatch(testkit.ReadFile(t, trace), -1)
		for _, match := range asked {
			if name := path.Clean(match[1]); name != "." && !files.Overlaps(name) {
				open[name] = true
			}
		}
		if len(open) > 0 || len(asked) == 0 {
			t.Errorf("of %d paths in HOME that it looks at, a set-up could leave %q", len(asked), slices.Sorted(maps.Keys(open)))
		}
	})
}
