package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/route/model"
	"github.com/fumehood/fumehood/internal/forge/github"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/policy"
)

// A keyKind says how to tell whose key a wrapped Action's input is: by how its
// value starts, or else by a word in its name.
type keyKind struct{ provider, variable, prefixes, words string }

// keyKinds has the narrower ones first. GitHub is the provider "".
var keyKinds = []keyKind{
	{"", github.TokenVariable, "ghs_ ghp_ gho_ ghu_ github_pat_", "github gh repo"},
	{"azure", "AZURE_API_KEY", "", "azure"},
	{"anthropic", "CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat", ""},
	{"anthropic", "ANTHROPIC_API_KEY", "sk-ant-", "anthropic claude"},
	{"openai", "OPENAI_API_KEY", "sk-proj- sk-svcacct-", "openai codex gpt chatgpt"},
	{"gemini", "GEMINI_API_KEY", "AIza", "gemini"},
}

// shortestKey is less than the length of any key that has one of those prefixes.
const shortestKey = 32

// adoptKeys takes the keys among a wrapped Action's inputs for the supervisor's
// own, so that the broker can stand in for them. A secret that no route takes
// stops the run when it would enter the sandbox.
func (p *Plan) adoptKeys(rec *record.Record) (err error) {
	p.KeyInputs = map[string]string{}
	for _, input := range p.Policy.With {
		value := strings.TrimSpace(input.Value)
		if strings.Contains(value, "${{") && !p.Policy.InputsAreLiteral() {
			continue
		}
		looksSecret := len(rec.Redactor.AddEnviron([]string{input.Name + "=" + value})) > 0
		kind, found := p.kindOf(input.Name, value, looksSecret)
		if !found {
			continue
		}
		variable := kind.variable
		rec.Learn(variable, value)
		if p.KeyInputs[input.Name] = variable; kind.provider == "" { // whichever token it is, the Action only reads
			continue
		}
		if adopted := cmp.Or(p.Given[variable], value); adopted != value {
			return p.Policy.Blame("with", fmt.Errorf("there are two keys for the provider %s; keep one", kind.provider))
		}
		p.Given = maps.Collect(maps.All(p.Given))
		p.Given[variable] = value
		if p.Policy.Providers, err = p.Policy.ProvidersWith(kind.provider); err != nil {
			return p.Policy.Blame("with", errors.Unwrap(err))
		}
	}
	return nil
}

func (p *Plan) kindOf(name, value string, looksSecret bool) (keyKind, bool) {
	isHeldIn := func(variable string) bool { return value != "" && variable != "" && p.Getenv(variable) == value }
	if slices.ContainsFunc(p.Policy.Credentials, func(c policy.Variable) bool { return isHeldIn(c.Name) }) ||
		slices.ContainsFunc(p.Policy.Providers, func(provider string) bool { return isHeldIn(model.KeyVariable(provider)) }) {
		return keyKind{}, false // it has a route, and is replaced wherever it stands
	}
	if i := slices.IndexFunc(keyKinds, func(k keyKind) bool { return isHeldIn(k.variable) }); i >= 0 {
		return keyKinds[i], true
	}
	startsSo := func(k keyKind) bool {
		return slices.ContainsFunc(strings.Fields(k.prefixes), func(prefix string) bool { return strings.HasPrefix(value, prefix) })
	}
	// looksSecret goes by the name, and an input may have any.
	hasKeysForm := len(value) >= shortestKey && len(strings.Fields(value)) == 1 && slices.ContainsFunc(keyKinds, startsSo)
	if !looksSecret && !hasKeysForm || strings.Contains(value, "\n") { // which may be an App's private key
		return keyKind{}, false
	}
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	isNamedSo := func(k keyKind) bool {
		return slices.ContainsFunc(strings.Fields(k.words), func(word string) bool { return slices.Contains(words, word) })
	}
	for _, test := range []func(keyKind) bool{startsSo, isNamedSo} {
		if i := slices.IndexFunc(keyKinds, test); i >= 0 {
			return keyKinds[i], true
		}
	}
	// The operator has said whose key it is, by naming one provider and giving it none.
	if names := p.Policy.Providers; len(names) == 1 && slices.Contains(words, "key") {
		variable := model.KeyVariable(names[0])
		return keyKind{provider: names[0], variable: variable}, cmp.Or(p.APIKey, p.Getenv(variable)) == ""
	}
	return keyKind{}, false
}
