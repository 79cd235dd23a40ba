package plan

import (
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/policy"
)

func TestWhoseKeyAnInputIs(t *testing.T) {
	key, held := testkit.Secret(), testkit.Secret()
	for _, c := range []struct {
		name, value string
		providers   []string
		want        string
	}{
		{"repo-token", key, nil, "GITHUB_TOKEN"},
		{"token", "ghp_" + key, nil, "GITHUB_TOKEN"},
		{"github_app_private_key", key + "\n" + key, nil, ""},
		{"OPENAI_API_KEY", key, nil, "OPENAI_API_KEY"},
		{"azure-openai-key", key, nil, "AZURE_API_KEY"},
		{"claude_code_oauth_token", "sk-ant-oat01-" + key, nil, "CLAUDE_CODE_OAUTH_TOKEN"},
		{"openai-key", "sk-ant-" + key, nil, "ANTHROPIC_API_KEY"}, // never sent to another maker
		{"api-key", held, nil, "GEMINI_API_KEY"},
		{"api-key", key, []string{"openai"}, "OPENAI_API_KEY"},
		{"api-key", key, []string{"gemini"}, ""}, // which has its key
		{"api-key", key, nil, ""},
	} {
		t.Setenv("OPENAI_API_KEY", "")
		p := &Plan{Request: Request{Given: map[string]string{"GEMINI_API_KEY": held}}, Policy: &policy.Policy{Providers: c.providers}}
		if kind, found := p.kindOf(c.name, c.value, true); found != (c.want != "") || found && kind.variable != c.want {
			t.Errorf("%s with %v: %q, %v; want %q", c.name, c.providers, kind.variable, found, c.want)
		}
	}
}

func TestAKeysFormIsEnoughUnderAnyName(t *testing.T) {
	p, key := &Plan{Policy: &policy.Policy{}}, testkit.Secret()
	for value, want := range map[string]string{
		"sk-ant-oat01-" + key: "CLAUDE_CODE_OAUTH_TOKEN", "sk-svcacct-" + key: "OPENAI_API_KEY",
		"sk-ant-": "", "ghp_ is how a personal token begins, so look for it": "", key + key: "",
	} {
		if kind, _ := p.kindOf("login", value, false); kind.variable != want {
			t.Errorf("%s: %q, want %q", value, kind.variable, want)
		}
	}
}
