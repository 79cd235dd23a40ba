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

// A keyKind says how to tell whose key a wrapped Action's input is: by a word in
// its name, or else by how its value starts.
type keyKind struct{ provider, words, prefixes string }

// keyKinds has GitHub first, as the provider "".
var keyKinds = []keyKind{
	{"", "github gh repo", "ghs_ ghp_ gho_ ghu_ github_pat_"},
	{"anthropic", "anthropic claude", "sk-ant-"},
	{"openai", "openai codex gpt chatgpt", "sk-proj- sk-svcacct-"},
	{"gemini", "gemini", "AIza"},
}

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
		variable := cmp.Or(model.KeyVariable(kind.provider), github.TokenVariable)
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
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	for _, test := range []func(keyKind) bool{
		func(k keyKind) bool { return isHeldIn(cmp.Or(model.KeyVariable(k.provider), github.TokenVariable)) },
		func(k keyKind) bool {
			return looksSecret && !strings.Contains(value, "\n") && !slices.Contains(words, "azure") && !slices.Contains(words, "oauth") &&
				slices.ContainsFunc(words, func(word string) bool { return slices.Contains(strings.Fields(k.words), word) })
		},
		func(k keyKind) bool {
			return looksSecret && !slices.Contains(words, "oauth") &&
				slices.ContainsFunc(strings.Fields(k.prefixes), func(prefix string) bool { return strings.HasPrefix(value, prefix) })
		},
	} {
		if i := slices.IndexFunc(keyKinds, test); i >= 0 {
			return keyKinds[i], true
		}
	}
	// The operator has said whose key it is, by naming one provider and giving it none.
	if names := p.Policy.Providers; looksSecret && len(names) == 1 && slices.Contains(words, "key") && cmp.Or(p.APIKey, p.Getenv(model.KeyVariable(names[0]))) == "" {
		return keyKind{provider: names[0]}, true
	}
	return keyKind{}, false
}
