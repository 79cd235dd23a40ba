//go:build clients

package clients

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/dev/fake/fakecloud"
	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// These are the rows of the table in docs/accounts.md.
var pairs = []struct {
	agent    string
	login    fakecloud.Login
	protocol fakemodel.Provider
	model    string
}{
	{"claude", "anthropic/workspace", fakemodel.Anthropic, ""},
	{"claude", "anthropic/subscription", fakemodel.Anthropic, ""},
	{"claude", "anthropic/oidc", fakemodel.Anthropic, ""},
	{"claude", "bedrock/oidc", fakemodel.Anthropic, ""},
	{"claude", "vertex/action", fakemodel.Anthropic, ""},
	{"claude", "azure/oidc", fakemodel.Anthropic, ""},
	{"codex", "openai/oidc", fakemodel.OpenAI, ""},
	{"codex", "bedrock/action", fakemodel.OpenAI, "openai.gpt-5.5"},
	{"codex", "azure/action", fakemodel.OpenAI, ""},
	{"gemini", "gemini/key", fakemodel.Gemini, ""},
	{"gemini", "vertex/oidc", fakemodel.Gemini, ""},
	{"copilot", "bedrock/key", fakemodel.OpenAI, "openai.gpt-5.5"},
	{"copilot", "azure/key", fakemodel.Anthropic, "claude-sonnet-5-5"},
	{"copilot", "azure/secret", fakemodel.OpenAI, "gpt-5.5"},
	{"opencode", "bedrock/oidc", fakemodel.Anthropic, "eu.anthropic.claude-sonnet-5-5"},
	{"opencode", "bedrock/key", fakemodel.OpenAI, "openai.gpt-5.5"},
	{"opencode", "vertex/service-account", fakemodel.Gemini, "gemini-3.5-flash"},
	{"opencode", "azure/secret", fakemodel.Anthropic, "claude-sonnet-5-5"},
	{"opencode", "azure/key", fakemodel.OpenAI, "gpt-5.5"},
}

func reviewAt(t *testing.T, cloud *fakecloud.Cloud, env []string, status int, flags ...string) (result testkit.Result, pull *fakegithub.Pull, out string) {
	t.Helper()
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{}, nil, map[string]string{"main.txt": "changed\n"})
	out = t.TempDir()
	result = testkit.Call{
		Dir: pull.Checkout(), Env: slices.Concat(hub.Env(pull.Event("pull_request")), cloud.Env(), cloud.ProxyEnv(), env),
		Args: append([]string{"run", "--out", out, "--timeout", "3m"}, flags...),
	}.Run(t)
	if result.Status != status {
		t.Fatalf("exit status %d, want %d\n%s\nrefused: %q", result.Status, status, result.Output(), cloud.Refusals())
	}
	testkit.Lacks(t, result.Output()+testkit.ReadTree(t, out), cloud.Secrets()...)
	return result, pull, out
}

func TestEachAgentReviewsOnEachOfItsAccounts(t *testing.T) {
	for _, pair := range pairs {
		t.Run(fmt.Sprint(pair.agent, "/", pair.login, "/", pair.protocol), func(t *testing.T) {
			t.Parallel()
			// What it finds is spelt backwards, so that no mask can hide a credential from this test.
			const look = `cat "$FUMEHOOD_CONTEXT/pr.diff"; env | grep -v '^FUMEHOOD\|PROXY\|proxy' | rev; sleep 1`
			cloud := fakecloud.New(t, pair.login, testkit.Secret(), fakemodel.Shell(look), fakemodel.Say("Mostly fine."))
			cloud.Lifetime = time.Second
			flags := []string{"--agent", pair.agent, "--provider", pair.login.Provider(), "--on-alert", "block", "--fail-on", "unread"}
			if pair.model != "" {
				flags = append(flags, "--model", pair.model)
			}
			_, pull, out := reviewAt(t, cloud, nil, 0, flags...)
			testkit.Contains(t, pull.OnlyComment().Body, "Mostly fine.")
			if refused := cloud.Refusals(); refused != nil {
				t.Errorf("refused: %q", refused)
			}

			seen := []rune(strings.Join(cloud.Model(pair.protocol).Results(), ""))
			slices.Reverse(seen)
			testkit.Contains(t, string(seen), "HOME=")
			testkit.Lacks(t, string(seen), append(cloud.Secrets(), "ACTIONS_ID_TOKEN")...)

			record := testkit.ReadFile(t, out, "audit.jsonl")
			testkit.Contains(t, record, `"source":"model traffic"`)
			testkit.Lacks(t, record, `"decision":"removed"`, "REDACTED:placeholder")
			var report audit.StoredReport
			if err := json.Unmarshal([]byte(testkit.ReadFile(t, out, "report.json")), &report); err != nil || report.Usage.OutputTokens < 2*fakemodel.OutputTokens {
				t.Errorf("the usage is %+v, %v", report.Usage, err)
			}
		})
	}
}

func TestARefusedAccountEndsTheRunWithItsLikelyCause(t *testing.T) {
	for name, c := range map[string]struct {
		login      fakecloud.Login
		env, flags string
		status     int
		want       string
	}{
		"key":       {"anthropic/workspace", "ANTHROPIC_API_KEY=" + testkit.Secret(), "--agent claude", 1, "wrong, expired or revoked; check ANTHROPIC_API_KEY"},
		"workspace": {"anthropic/workspace", "ANTHROPIC_CUSTOM_HEADERS=", "--agent claude", 1, "check ANTHROPIC_WORKSPACE_ID"},
		"free tier": {"gemini/key", "A=", "--agent gemini --model pro", 173, "free keys have none for Pro models"},
		"role":      {"bedrock/oidc", "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/other", "--agent claude --provider bedrock", 125, "check AWS_ROLE_ARN"},
		"resource":  {"azure/key", "ANTHROPIC_FOUNDRY_RESOURCE=", "--agent claude --provider azure", 125, "set ANTHROPIC_FOUNDRY_RESOURCE"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cloud := fakecloud.New(t, c.login, testkit.Secret(), fakemodel.Say("Fine."))
			result, _, out := reviewAt(t, cloud, []string{c.env}, c.status, strings.Fields(c.flags)...)
			testkit.Contains(t, result.Stderr, c.want)
			testkit.Contains(t, testkit.ReadFile(t, out, "report.json"), c.want)
			if started := strings.Contains(testkit.ReadFile(t, out, "audit.jsonl"), `"--print"`); c.status == 125 && started {
				t.Error("the agent was started")
			}
		})
	}
}
