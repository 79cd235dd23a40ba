package agents_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func preset(t *testing.T, name string) agents.Preset {
	t.Helper()
	p, err := agents.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func errorText(t *testing.T, err error) string {
	t.Helper()
	if err == nil {
		t.Fatal("no error")
	}
	return err.Error()
}

func TestLookup(t *testing.T) {
	if got := preset(t, "Codex").Provider; got != "openai" {
		t.Errorf("provider %q, want openai", got)
	}
	_, err := agents.Lookup("clod")
	testkit.Contains(t, errorText(t, err), `"clod"`, "claude, codex, gemini")
}

func TestFindPassesOverTheCheckout(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("agents run on Linux")
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	testkit.WriteFiles(t, top, map[string]string{
		"checkout/bin/codex": "#!", "lib/node_modules/@openai/codex/codex.js": "#!", "node/node": "#!", "bin/.keep": "", "link/.keep": "",
	})
	if err := errors.Join(
		os.Symlink("../lib/node_modules/@openai/codex/codex.js", top+"/bin/codex"),
		os.Symlink("../checkout/bin/codex", top+"/link/codex"),
	); err != nil {
		t.Fatal(err)
	}
	codex, planted := preset(t, "codex"), top+"/checkout/bin:"+top+"/link:"

	if got, _ := codex.Find(planted, top+"/node"); got.Program != top+"/checkout/bin/codex" {
		t.Errorf("control: found %q, want the planted program", got.Program)
	}
	_, err = codex.Find(planted, top+"/checkout")
	testkit.Contains(t, errorText(t, err), "npm install --global @openai/codex")
	_, err = codex.Find(top+"/bin", top+"/checkout")
	testkit.Contains(t, errorText(t, err), "Node.js")

	got, err := codex.Find(planted+top+"/bin:"+top+"/node", top+"/checkout")
	if err != nil || got.Program != top+"/bin/codex" || !slices.Equal(got.Read, []string{top + "/lib/node_modules"}) {
		t.Errorf("Find = %+v, %v; want bin/codex and its node_modules", got, err)
	}
}

func TestLaunch(t *testing.T) {
	for _, name := range agents.Names() {
		setup := agents.Setup{Program: "/bin/agent", Prompt: "--check the locks", Args: []string{"--model", "m"}, Workspace: "/w", Home: "/h"}
		_, err := preset(t, name).Launch(setup)
		testkit.Contains(t, errorText(t, err), preset(t, name).Provider)

		setup.Env = []string{"ANTHROPIC_BASE_URL=http://a", "OPENAI_BASE_URL=http://o", "GOOGLE_GEMINI_BASE_URL=http://g", "FUMEHOOD_CONTEXT=/c"}
		l, err := preset(t, name).Launch(setup)
		if err != nil {
			t.Fatal(err)
		}
		if l.Argv[0] != "/bin/agent" || !slices.Equal(l.Argv[len(l.Argv)-2:], setup.Args) || len(l.Check) == 0 {
			t.Errorf("%s: argv %q, check %q", name, l.Argv, l.Check)
		}
		testkit.Contains(t, l.Stdin, setup.Prompt)
		testkit.Lacks(t, strings.Join(l.Argv, " "), setup.Prompt)
	}
}

func TestTranscript(t *testing.T) {
	const (
		geminiSays = `{"type":"message","role":"assistant","content":"Fine"}` + "\n"
		geminiEnds = `{"type":"result","status":"success"}`
		codexSays  = `{"type":"item.completed","item":{"type":"agent_message","text":"Fine"}}` + "\n"
		codexEnds  = `{"type":"turn.completed"}`

		copilotSays  = `{"type":"assistant.message","data":{"content":"Fine"}}` + "\n"
		opencodeStep = `{"type":"step_start"}` + "\n" + `{"type":"text","part":{"text":"Fine"}}` + "\n" + `{"type":"step_finish","part":{"reason":"stop"}}` + "\n"
	)
	for _, c := range []struct{ agent, output, review, problem, logged string }{
		{"claude", "warning\r\n" + `{"type":"result","result":"Fine"}`, "Fine", "", "claude: warning\n"},
		{"claude", `{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash","input":{"command":"ls"}}]}}`, "", "stopped before", `Bash {"command":"ls"}`},
		{"claude", `{"type":"result","is_error":true,"result":"API Error: 403"}`, "", "API Error: 403", "403"},
		{"claude", `{"type":"result","result":" \n"}`, "", "empty", ""},
		{"claude", `{"type":"result","result":"**NO REVIEW:** the shell is broken"}`, "", "gave up: the shell is broken", ""},
		{"codex", codexSays + codexSays + codexEnds, "Fine", "", ""},
		{"codex", codexSays + `{"type":"turn.failed","error":{"message":"403"}}`, "", "403", ""},
		{"codex", codexSays + strings.Repeat("x", 17<<20) + "\n" + codexEnds, "", "empty", "skipped"},
		{"gemini", geminiSays + geminiSays + geminiEnds, "FineFine", "", ""},
		{"gemini", geminiSays + `{"type":"tool_use","tool_name":"ls"}` + "\n" + geminiEnds, "", "empty", "gemini: ls"},
		{"gemini", "", "", "stopped before", ""},
		{"copilot", copilotSays + `{"type":"result","exitCode":0}`, "Fine", "", ""},
		{"copilot", copilotSays + `{"type":"result","exitCode":1}`, "", "stopped before", ""},
		{"copilot", copilotSays + `{"type":"session.error","data":{"message":"403"}}` + "\n" + `{"type":"result"}`, "", "403", "403"},
		{"opencode", opencodeStep + opencodeStep, "Fine", "", ""},
		{"opencode", opencodeStep + `{"type":"step_start"}`, "", "stopped before", ""},
		{"opencode", strings.Replace(opencodeStep, "stop", "length", 1), "", "stopped before", ""},
		{"opencode", `{"type":"error","error":{"name":"APIError","data":{"message":"403"}}}`, "", "403", "403"},
	} {
		var log strings.Builder
		transcript := preset(t, c.agent).Transcript(&log)
		for piece := range slices.Chunk([]byte(c.output), 7+len(c.output)/100) {
			if _, err := transcript.Write(piece); err != nil {
				t.Fatal(err)
			}
		}
		review, err := transcript.Review()
		if review != c.review || errors.Is(err, agents.ErrNoReview) != (c.problem != "") {
			t.Errorf("%s %.200q: review %q, %v; want %q", c.agent, c.output, review, err, c.review)
		} else if err != nil {
			testkit.Contains(t, err.Error(), c.problem)
		}
		testkit.Contains(t, log.String(), c.logged)
	}
}

func TestNoSecretOfTheRunIsOnACommandLine(t *testing.T) {
	secret := testkit.Secret()
	var env []string
	for _, name := range strings.Fields(`ANTHROPIC_BASE_URL ANTHROPIC_API_KEY OPENAI_BASE_URL OPENAI_API_KEY GOOGLE_GEMINI_BASE_URL GEMINI_API_KEY
		HTTPS_PROXY GITHUB_TOKEN FUMEHOOD_MCP_URL`) {
		env = append(env, name+"=http://"+secret)
	}
	for _, name := range agents.Names() {
		for _, env := range [][]string{env, env[:len(env)-1]} {
			l, err := preset(t, name).Launch(agents.Setup{Program: "/bin/agent", Workspace: "/w", Home: "/h", Env: env})
			if err != nil {
				t.Fatal(err)
			}
			testkit.Lacks(t, strings.Join(slices.Concat(l.Argv, l.Check), " "), secret)
		}
	}
}
