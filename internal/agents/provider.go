package agents

import (
	"fmt"
	"slices"
	"strings"
)

// api is how a provider appears inside the sandbox, and to those who name its models.
type api struct {
	baseURL, key string   // the variables in which the broker's address and placeholder arrive
	version      string   // what some clients expect at the end of the address
	vendor       string   // as in "google/gemini-flash"
	families     []string // how the names of its models begin
}

var apis = map[string]api{
	"anthropic": {"ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "/v1", "anthropic", []string{"claude"}},
	"openai":    {"OPENAI_BASE_URL", "OPENAI_API_KEY", "", "openai", []string{"gpt", "o1", "o3", "o4"}},
	"gemini":    {"GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY", "/v1beta", "google", []string{"gemini"}},
}

// Clues are what tells which provider is meant, for an agent that speaks to several.
type Clues struct {
	Named  []string // by the setting provider
	HasKey func(provider string) bool
	Model  string
	Getenv func(name string) string // the supervisor's
}

// Providers lists all that the agent can use.
func (p Preset) Providers() []string { return append([]string{p.Provider}, p.others...) }

// Choose returns the preset with its Provider settled. Each clue in turn
// narrows the choice, unless it would leave nothing.
func (p Preset) Choose(c Clues) (Preset, error) {
	if cloud, makers := p.firstCloud(c.Named); cloud != "" {
		return p.chooseIn(cloud, makers, c)
	}
	left := narrow(p.Providers(),
		func(provider string) bool { return slices.Contains(c.Named, provider) },
		c.HasKey,
		func(provider string) bool { return apis[provider].makes(c.Model) })
	if len(left) > 1 { // a guess could send one provider's key to another
		return p, fmt.Errorf("%s can use %s; say which with provider or model, and give that one's key", p.Name, strings.Join(left, " or "))
	}
	p.Provider = left[0]
	return p, nil
}

func narrow(left []string, clues ...func(provider string) bool) []string {
	for _, fits := range clues {
		if fitting := slices.DeleteFunc(slices.Clone(left), func(provider string) bool { return !fits(provider) }); len(fitting) > 0 {
			left = fitting
		}
	}
	return left
}

func (a api) makes(model string) bool {
	return slices.ContainsFunc(append([]string{a.vendor + "/"}, a.families...), func(start string) bool { return strings.HasPrefix(strings.ToLower(model), start) })
}
