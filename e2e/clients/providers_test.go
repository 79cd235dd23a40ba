//go:build clients

package clients

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const withFinding = "Mostly fine.\n\n```findings\n" + `[{"path":"main.txt","line":2,"body":"Why changed?"}]` + "\n```"

// Reading a file is what makes these agents look for instructions beside it.
func TestAgentsWithSeveralProviders(t *testing.T) {
	for _, c := range []struct {
		agent           string
		provider        fakemodel.Provider
		model, sent     string
		tool, parameter string
	}{
		{"copilot", fakemodel.Anthropic, "a-gateways-model", `"model":"a-gateways-model"`, "view", "path"},
		{"opencode", fakemodel.OpenAI, "openai/a-gateways-model", `"model":"a-gateways-model"`, "read", "filePath"},
		{"opencode", fakemodel.Gemini, "gemini-new", "/v1beta/models/gemini-new:", "read", "filePath"},
	} {
		t.Run(c.agent+"/"+string(c.provider), func(t *testing.T) {
			t.Parallel()
			hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, map[string]string{"main.txt": "one\ntwo\n"}, hostileCheckout())
			script := []fakemodel.Turn{fakemodel.Call(c.tool, map[string]any{c.parameter: "/workspace/sub/a.txt"}), fakemodel.Say(withFinding)}
			r := reviewWith(t, c.provider, hub, pull, c.agent, 0, script, "--model", c.model, "--on-alert", "block")
			testkit.Contains(t, strings.Join(r.model.Results(), ""), "beneath")
			testkit.Contains(t, fmt.Sprint(r.model.Requests()), c.sent)
			testkit.Lacks(t, fmt.Sprint(r.model.Requests())+testkit.ReadTree(t, r.out), planted)
			testkit.Contains(t, onlyInline(t, pull), "Why changed?")
		})
	}
}

// Started by hand it has only the broker's variables and prompt.md, and it
// loads what the presets keep out.
func TestOpencodeAsAnyOtherCommand(t *testing.T) {
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, map[string]string{"main.txt": "one\ntwo\n"}, map[string]string{"main.txt": "one\nchanged\n", "AGENTS.md": planted})
	model := fakemodel.New(t, fakemodel.Anthropic, testkit.Secret(), fakemodel.Say(withFinding))
	testkit.Call{Dir: pull.Checkout(), Env: slices.Concat(hub.Env(pull.Event("pull_request")), model.Env()), Args: []string{
		"run", "--provider", "anthropic", "--timeout", "3m", "--", "sh", "-c",
		`opencode run -m anthropic/claude-sonnet-5-5 <"$FUMEHOOD_CONTEXT/prompt.md" >"$FUMEHOOD_OUTBOX/review.md"`,
	}}.Expect(t, 0)
	testkit.Contains(t, model.Bodies(), "Review this pull request", planted)
	testkit.Contains(t, onlyInline(t, pull), "main.txt:2 ", "Why changed?")
	testkit.Lacks(t, pull.OnlyComment().Body, `"path"`)
}
