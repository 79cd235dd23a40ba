package agents_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestAStubOfOpencodeIsRecognised(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("agents run on Linux")
	}
	dir := t.TempDir()
	testkit.WriteFiles(t, dir, map[string]string{"opencode": "#!\necho \"Error: opencode-ai's postinstall script was not run.\""})
	_, err := preset(t, "opencode").Find(dir, t.TempDir())
	testkit.Contains(t, errorText(t, err), "only a stub", "--allow-scripts=opencode-ai")
}

func TestWhichProviderAnAgentUses(t *testing.T) {
	for _, c := range []struct{ agent, named, keys, model, want string }{
		{"claude", "openai", "openai", "gpt-5", "anthropic"},
		{"copilot", "", "openai", "", "openai"},
		{"copilot", "", "openai", "claude-behind-a-gateway", "openai"},
		{"copilot", "gemini openai", "anthropic openai", "", "openai"},
		{"copilot", "", "anthropic openai", "Claude-Opus", "anthropic"},
		{"opencode", "", "", "google/flash", "gemini"},
		{"opencode", "", "anthropic gemini", "", "opencode can use anthropic or gemini; say which"},
		{"copilot", "", "", "unknown", "copilot can use anthropic or openai; say which"},
	} {
		hasKey := func(provider string) bool { return slices.Contains(strings.Fields(c.keys), provider) }
		chosen, err := preset(t, c.agent).Choose(agents.Clues{Named: strings.Fields(c.named), HasKey: hasKey, Model: c.model})
		if err != nil {
			chosen.Provider = err.Error()
		}
		if !strings.HasPrefix(chosen.Provider, c.want) {
			t.Errorf("%+v: got %s", c, chosen.Provider)
		}
	}
}
