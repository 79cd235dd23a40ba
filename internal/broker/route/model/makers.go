package model

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/federation"
	"github.com/fumehood/fumehood/internal/broker/signer/key"
)

const (
	anthropicURL = "https://api.anthropic.com"
	openAIURL    = "https://api.openai.com/v1"
	geminiURL    = "https://generativelanguage.googleapis.com"

	subscriptionVariable = "CLAUDE_CODE_OAUTH_TOKEN"
)

// noMakersKey also helps whoever has set up a client for a cloud, and not Fumehood.
func noMakersKey(ways, clouds string) error {
	return fmt.Errorf("%w; for an account with a cloud, set provider to %s", signer.NoCredential(ways), clouds)
}

func openAnthropic(env signer.Environment) (_ []service, err error) {
	s := service{api: anthropic(), prefix: "/anthropic", locate: locateInAnthropic, maker: ofAnthropic, header: http.Header{}}
	s.gives = variables{keys: []string{"ANTHROPIC_API_KEY"}, addresses: map[string]string{"ANTHROPIC_BASE_URL": ""}}
	s.credential, err = key.Open(env, key.Place{Variable: "ANTHROPIC_API_KEY", Header: "X-Api-Key"}, key.Bearer("ANTHROPIC_AUTH_TOKEN"), key.Bearer(subscriptionVariable))
	if err == nil {
		s.place, err = findPlace(env, anthropicURL, "ANTHROPIC_BASE_URL")
	}
	switch {
	case err != nil:
		return nil, err
	case s.credential.From == subscriptionVariable: // which is for Claude Code alone, and that prefers any key
		s.gives.keys = []string{subscriptionVariable}
		s.header.Set("Anthropic-Beta", federation.AnthropicBeta)
	case s.credential.Signer != nil:
		s.gives.keys = append([]string{s.credential.From}, s.gives.keys...)
		err = addHeaders(env, s.header, headerVariables{"Anthropic-Workspace-Id": {"ANTHROPIC_WORKSPACE_ID"}})
	default:
		if s.credential, err = federation.Anthropic(env, s.upstream.Base); err == nil && s.credential.Signer == nil {
			err = noMakersKey("ANTHROPIC_API_KEY or ANTHROPIC_AUTH_TOKEN, "+subscriptionVariable+" or ANTHROPIC_FEDERATION_RULE_ID", "bedrock, vertex or azure")
		}
		s.header.Set("Anthropic-Beta", federation.AnthropicBeta)
	}
	return []service{s}, err
}

// locateInAnthropic also serves the clients that expect /v1 in the base URL.
func locateInAnthropic(method, path string) call {
	if strings.HasPrefix(path, "/messages") {
		path = "/v1" + path
	}
	return call{kind: anthropicEndpoint(method, path), path: path}
}

// openAIVariables serve OpenAI's clients, at a service's path.
func openAIVariables(path string) variables {
	return variables{keys: []string{"OPENAI_API_KEY"}, addresses: map[string]string{"OPENAI_BASE_URL": path}}
}

func openOpenAI(env signer.Environment) (_ []service, err error) {
	s := service{api: openAI(), prefix: "/openai", maker: ofOpenAI, gives: openAIVariables("/v1"), header: http.Header{}}
	if s.credential, err = key.Open(env, key.Bearer("OPENAI_API_KEY"), key.Bearer("CODEX_API_KEY")); s.credential.Signer != nil {
		s.gives.keys = append([]string{s.credential.From}, s.gives.keys...)
	} else if err == nil {
		s.credential, err = federation.OpenAI(env)
	}
	if err == nil && s.credential.Signer == nil {
		err = noMakersKey("OPENAI_API_KEY or CODEX_API_KEY, or OPENAI_IDENTITY_PROVIDER_ID", "bedrock or azure")
	}
	errHeaders := addHeaders(env, s.header, headerVariables{"OpenAI-Organization": {"OPENAI_ORG_ID", "OPENAI_ORGANIZATION"}, "OpenAI-Project": {"OPENAI_PROJECT_ID", "OPENAI_PROJECT"}})
	if err = cmp.Or(err, errHeaders); err == nil {
		s.place, err = findPlace(env, openAIURL, "OPENAI_BASE_URL")
	}
	return []service{s}, err
}

func openGemini(env signer.Environment) (_ []service, err error) {
	const header = "X-Goog-Api-Key"
	s := service{api: gemini(), prefix: "/gemini", maker: ofGoogle}
	s.credential, err = key.Open(env, key.Place{Variable: "GEMINI_API_KEY", Header: header}, key.Place{Variable: "GOOGLE_API_KEY", Header: header})
	if err == nil && s.credential.Signer == nil {
		err = noMakersKey("GEMINI_API_KEY or GOOGLE_API_KEY", "vertex")
	}
	if err == nil {
		s.place, err = findPlace(env, geminiURL, "GOOGLE_GEMINI_BASE_URL")
	}
	s.gives = variables{keys: []string{s.credential.From, "GEMINI_API_KEY"}, addresses: map[string]string{"GOOGLE_GEMINI_BASE_URL": ""}}
	return []service{s}, err
}

// claudeSwitches make Claude Code use a cloud. They include the variables that
// name its models there, since each cloud and account has names of its own.
func claudeSwitches(env signer.Environment, on ...string) variables {
	values := map[string]string{}
	for _, name := range on {
		values[name] = "1"
	}
	for _, name := range []string{"ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_OPUS_MODEL", "ANTHROPIC_DEFAULT_SONNET_MODEL", "ANTHROPIC_DEFAULT_HAIKU_MODEL"} {
		if v := env.First(name); v.IsSet() {
			values[name] = v.Value
		}
	}
	return variables{values: values}
}
