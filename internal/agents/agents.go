// Package agents knows how to start each supported agent so that it loads
// nothing from the checkout, and how to read its answer.
//
// Every preset turns the agent's own sandbox and permission prompts off. They
// are sound only inside Fumehood's sandbox.
package agents

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Preset is one agent.
type Preset struct {
	Name     string // of the preset and of its program
	Provider string // whose API the agent calls

	cloud      string // that offers that API to this run; see [Preset.Choose]
	npmPackage string
	others     []string // further providers that it can use; see [Preset.Choose]
	configure  func(Setup) Launch
	readEvent  func(t *Transcript, line []byte) error
}

func presets() []Preset {
	return []Preset{
		{"claude", "anthropic", "", "@anthropic-ai/claude-code", nil, configureClaude, readClaude},
		{"codex", "openai", "", "@openai/codex", nil, configureCodex, readCodex},
		{"gemini", "gemini", "", "@google/gemini-cli", nil, configureGemini, readGemini},
		{"copilot", "anthropic", "", "@github/copilot", []string{"openai"}, configureCopilot, readCopilot},
		{"opencode", "anthropic", "", "opencode-ai", []string{"openai", "gemini"}, configureOpencode, readOpencode},
	}
}

// Names lists the presets.
func Names() []string {
	var names []string
	for _, p := range presets() {
		names = append(names, p.Name)
	}
	return names
}

// Lookup returns the preset of that name, in any case.
func Lookup(name string) (Preset, error) {
	for _, p := range presets() {
		if strings.EqualFold(p.Name, name) {
			return p, nil
		}
	}
	return Preset{}, fmt.Errorf("no preset for the agent %q: choose %s, or give the agent's own command", name, strings.Join(Names(), ", "))
}

// Setup describes the sandbox in which an agent is to start. Paths are as
// seen from inside.
type Setup struct {
	Program string   // from Find
	Prompt  string   // see [Briefing.Prompt]
	Model   string   // empty for the agent's own choice
	Args    []string // further arguments for the agent

	Workspace, Home string

	// Env is the sandbox's environment, with the broker's addresses and
	// placeholders. If it holds FUMEHOOD_MCP_URL, the agent gets the typed
	// tools there in place of its own shell and file tools.
	Env []string

	// These are the preset's.
	provider, cloud string
	api             api
}

// getenv returns a variable's last value, as exec does.
func (s Setup) getenv(name string) string {
	for _, entry := range slices.Backward(s.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (s Setup) toolsURL() string { return s.getenv("FUMEHOOD_MCP_URL") }

const (
	// emptyDir, in HOME, is where an agent starts that would load files from the checkout.
	emptyDir = "empty"
	// toolServer is the name under which agents know the typed tools.
	toolServer = "fumehood"
	// toolTimeout, in seconds, leaves the timing of a typed tool to Fumehood:
	// a call may wait for a person's approval.
	toolTimeout = 24 * 60 * 60
)

// Launch is how to start an agent.
type Launch struct {
	Argv  []string // other users of the host can read it, so it holds nothing from Setup.Env
	Env   []string // the whole environment
	Dir   string
	Stdin string            // the prompt, which is too long for an argument
	Files map[string]string // to create beneath HOME, by relative path

	// Check, unless empty, is a command to run first in a sandbox like the
	// agent's. An agent whose shell is broken still answers and exits 0, so if
	// Check fails the agent must not start.
	Check []string
}

// Launch works out how to start the agent.
func (p Preset) Launch(s Setup) (Launch, error) {
	if err := p.checkServed(s); err != nil {
		return Launch{}, err
	}
	s.provider, s.cloud, s.api = p.Provider, p.cloud, p.api()
	l := p.configure(s)
	l.Argv = append([]string{s.Program}, l.Argv...)
	l.Env = override(s.Env, l.Env)
	l.Stdin = s.Prompt
	if s.toolsURL() == "" {
		if l.Dir != s.Workspace {
			l.Stdin += fmt.Sprintf("\nYour shell starts elsewhere: begin every command with `cd %s &&`.\n", s.Workspace)
		}
		l.Check = []string{"bash", "-c", `test -r "$0" && : >"${TMPDIR:-/tmp}/shell-check"`, s.Workspace}
	}
	return l, nil
}

func override(env, with []string) []string {
	env = slices.Clone(env)
	for _, entry := range with {
		name, _, _ := strings.Cut(entry, "=")
		env = slices.DeleteFunc(env, func(old string) bool { return strings.HasPrefix(old, name+"=") })
	}
	return append(env, with...)
}

// object is a piece of an agent's configuration.
type object map[string]any

func (o object) json() string {
	data, err := json.Marshal(o)
	if err != nil {
		panic(err) // it holds only strings, numbers and booleans
	}
	return string(data)
}
