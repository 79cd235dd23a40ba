package agents

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestAPresetUsesTheFirstCloudThatItCan(t *testing.T) {
	for _, c := range []struct{ agent, named, model, variable, want string }{
		{"claude", "vertex bedrock", "", "", "vertex anthropic <nil>"},
		{"claude", "bedrock anthropic", "", "", "anthropic anthropic <nil>"},
		{"codex", "vertex azure", "", "", "azure openai <nil>"},
		{"codex", "bedrock", "gpt-5.5", "", "set model to one"},
		{"gemini", "bedrock", "", "", "gemini gemini <nil>"},
		{"copilot", "azure", "", "AZURE_OPENAI_ENDPOINT", "azure openai <nil>"},
		{"copilot", "azure", "claude-opus", "", "azure anthropic <nil>"},
		{"copilot", "azure", "mine", "", "say which with model"},
		{"opencode", "bedrock", "openai.gpt-5.5", "", "bedrock openai <nil>"},
		{"opencode", "bedrock", "eu.amazon.nova-pro-v1:0", "", "bedrock anthropic <nil>"},
		{"opencode", "bedrock", "", "", "set model to one"},
		{"opencode", "vertex", "gemini-flash", "", "vertex gemini <nil>"},
		{"opencode", "vertex", "claude-opus", "", "only Gemini models at vertex"},
	} {
		p, _ := Lookup(c.agent)
		p, err := p.Choose(Clues{Named: strings.Fields(c.named), Model: c.model, HasKey: func(string) bool { return false }, Getenv: func(name string) string {
			return map[string]string{c.variable: "set"}[name]
		}})
		testkit.Contains(t, fmt.Sprintln(p.Account(), p.Provider, err), c.want)
	}
}

func TestASubscriptionIsForClaudeCodeAlone(t *testing.T) {
	for agent, want := range map[string]string{"claude": "<nil>", "opencode": "for Claude Code alone"} {
		p, _ := Lookup(agent)
		_, err := p.Launch(Setup{Env: []string{"ANTHROPIC_BASE_URL=http://broker", "CLAUDE_CODE_OAUTH_TOKEN=placeholder"}})
		testkit.Contains(t, fmt.Sprint(err), want)
	}
}
