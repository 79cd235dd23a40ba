package agents

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// offer is how a cloud offers one maker's API.
type offer struct {
	baseURL, key, version string   // as in api
	agents                []string // the presets that can use it
	// resources are the supervisor's variables that name it, if any must.
	resources []string
	remedy    string // for a run whose broker does not serve it
}

func offers(cloud string) map[string]offer {
	const besideAGateway = " as well, since a gateway is named for another of its APIs"
	switch cloud {
	case "bedrock":
		return map[string]offer{
			"anthropic": {"ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK", "", []string{"claude", "opencode"}, nil, "set ANTHROPIC_BEDROCK_BASE_URL" + besideAGateway},
			"openai":    {"AWS_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK", "", []string{"codex", "copilot", "opencode"}, nil, "set AWS_BEDROCK_BASE_URL" + besideAGateway},
		}
	case "vertex":
		return map[string]offer{
			"anthropic": {"ANTHROPIC_VERTEX_BASE_URL", "ANTHROPIC_AUTH_TOKEN", "", []string{"claude"}, nil, "log in, since GOOGLE_API_KEY does not open Claude, or set ANTHROPIC_VERTEX_BASE_URL" + besideAGateway},
			"gemini":    {"GOOGLE_VERTEX_BASE_URL", "GOOGLE_API_KEY", "/v1beta1/publishers/google", []string{"gemini", "opencode"}, nil, "set GOOGLE_VERTEX_BASE_URL" + besideAGateway},
		}
	case "azure":
		return map[string]offer{
			"anthropic": {
				"ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_API_KEY", "/v1", []string{"claude", "copilot", "opencode"},
				[]string{"ANTHROPIC_FOUNDRY_RESOURCE", "ANTHROPIC_FOUNDRY_BASE_URL"}, "set ANTHROPIC_FOUNDRY_RESOURCE",
			},
			"openai": {
				"AZURE_OPENAI_BASE_URL", "AZURE_OPENAI_API_KEY", "", []string{"codex", "copilot", "opencode"},
				[]string{"AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_RESOURCE"}, "set AZURE_OPENAI_ENDPOINT",
			},
		}
	}
	return nil
}

// Account returns the provider with which the agent needs an account.
func (p Preset) Account() string { return cmp.Or(p.cloud, p.Provider) }

// api returns how that provider appears inside the sandbox.
func (p Preset) api() api {
	a := apis[p.Provider]
	if o, ok := offers(p.cloud)[p.Provider]; ok {
		a.baseURL, a.key, a.version = o.baseURL, o.key, o.version
	}
	return a
}

// firstCloud returns the first of the named clouds that the agent can use, with
// the makers whose APIs it can use there. A maker that is named comes before any.
func (p Preset) firstCloud(named []string) (cloud string, makers []string) {
	if slices.ContainsFunc(p.Providers(), func(maker string) bool { return slices.Contains(named, maker) }) {
		return "", nil
	}
	for _, cloud := range named {
		if makers = slices.DeleteFunc(p.Providers(), func(maker string) bool { return !slices.Contains(offers(cloud)[maker].agents, p.Name) }); len(makers) > 0 {
			return cloud, makers
		}
	}
	return "", nil
}

// chooseIn is Choose among a cloud's offers.
func (p Preset) chooseIn(cloud string, makers []string, c Clues) (Preset, error) {
	left := narrow(makers, func(maker string) bool {
		return slices.ContainsFunc(offers(cloud)[maker].resources, func(name string) bool { return c.Getenv(name) != "" })
	}, func(maker string) bool {
		return apis[maker].makes(c.Model) || strings.Contains(c.Model, maker+".") // as in eu.anthropic.claude-opus
	}, func(maker string) bool {
		return cloud == "bedrock" && maker == "anthropic" && c.Model != "" // Converse takes any other model
	})
	p.cloud, p.Provider = cloud, left[0]
	switch {
	case cloud == "bedrock" && p.Name != "claude" && (c.Model == "" || p.Provider == "openai" && !strings.Contains(c.Model, "openai.")):
		return p, fmt.Errorf("%s does not know Bedrock's names for models; set model to one, such as openai.gpt-5.5", p.Name)
	case cloud == "vertex" && p.Provider == "gemini" && apis["anthropic"].makes(c.Model):
		return p, fmt.Errorf("%s reaches only Gemini models at vertex; set model to one, or agent to claude", p.Name)
	case len(left) > 1:
		return p, fmt.Errorf("%s can use the models of %s at %s; say which with model, or name only that one's resource", p.Name, strings.Join(left, " or "), cloud)
	}
	return p, nil
}

// checkServed says why the sandbox's environment lacks what the agent needs, if it does.
func (p Preset) checkServed(s Setup) error {
	switch a := p.api(); {
	case s.getenv(a.baseURL) == "" && p.cloud != "":
		return fmt.Errorf("the agent %s cannot reach its models at %s; %s", p.Name, p.cloud, offers(p.cloud)[p.Provider].remedy)
	case s.getenv(a.baseURL) == "":
		return fmt.Errorf("the agent %s needs the provider %s, which this run does not have", p.Name, p.Provider)
	case p.Name != "claude" && p.Account() == "anthropic" && s.getenv(a.key) == "" && s.getenv("CLAUDE_CODE_OAUTH_TOKEN") != "":
		return fmt.Errorf("CLAUDE_CODE_OAUTH_TOKEN is for Claude Code alone; give %s an ANTHROPIC_API_KEY", p.Name)
	}
	return nil
}
