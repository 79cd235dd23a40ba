package model

import (
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/key"
	"github.com/fumehood/fumehood/internal/hosts"
)

// provider is a service: a protocol, where it is spoken, and how a request is signed.
type provider struct {
	api
	urlVariable, defaultURL string
	credential              signer.Source
}

func providers() map[string]provider {
	const google = "X-Goog-Api-Key"
	return map[string]provider{
		"anthropic": {anthropic(), "ANTHROPIC_BASE_URL", "https://api.anthropic.com", key.Source{{Variable: "ANTHROPIC_API_KEY", Header: "X-Api-Key"}, key.Bearer("ANTHROPIC_AUTH_TOKEN")}},
		"openai":    {openAI(), "OPENAI_BASE_URL", "https://api.openai.com/v1", key.Source{key.Bearer("OPENAI_API_KEY"), key.Bearer("CODEX_API_KEY")}},
		"gemini":    {gemini(), "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", key.Source{{Variable: "GEMINI_API_KEY", Header: google}, {Variable: "GOOGLE_API_KEY", Header: google}}},
	}
}

// KeyVariable returns the usual variable for a provider's key, or "" for an
// unknown provider.
func KeyVariable(name string) string {
	if p, ok := providers()[name]; ok {
		return p.credential.Variables()[0]
	}
	return ""
}

// Hosts returns the providers' own hosts.
func Hosts() (all hosts.List) {
	for _, p := range providers() {
		upstream, _ := broker.ParseUpstream("", p.defaultURL)
		all = append(all, upstream.Host)
	}
	return all
}
