package rules

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/zricethezav/gitleaks/v8/config"
)

// Every start loads the built-in rules, and few runs match any. So a start reads
// only what finds a match, without reflection, and leaves the allowlists for later.

//go:embed own.toml
var own string

const (
	ruleHeader      = "[[rules]]"
	allowlistHeader = "[[rules.allowlists]]"
)

// Builtin returns Fumehood's rules and gitleaks'.
var Builtin = sync.OnceValue(loadBuiltin)

func loadBuiltin() []*Rule {
	f := file{Rules: make([]source, 0, 1024)}
	f.Rules = appendOutlines(appendOutlines(f.Rules, config.DefaultConfig), own)
	harden(&f)
	f.Rules = append(append(f.Rules, assignments()...), commands()...)
	for _, token := range prefixedTokens {
		f.Rules = append(f.Rules, token.source())
	}
	for _, s := range services {
		f.Rules = append(f.Rules, s.source())
	}
	return f.rules(true)
}

// appendOutlines adds the rules of a built-in file, without their allowlists.
func appendOutlines(sources []source, text string) []source {
	var parser unstable.Parser
	var buffer []byte
	for _, rule := range strings.Split(text, ruleHeader)[1:] {
		outline, _, _ := strings.Cut(rule, allowlistHeader)
		buffer = append(buffer[:0], outline...)
		s := source{text: rule}
		for parser.Reset(buffer); parser.NextExpression(); {
			key := parser.Expression().Key()
			key.Next()
			mustParse(s.set(key.Node().Data, parser.Expression().Value()))
		}
		mustParse(parser.Error())
		sources = append(sources, s)
	}
	return sources
}

func (s *source) set(key []byte, value *unstable.Node) (err error) {
	switch string(key) {
	case "id":
		s.ID = string(value.Data)
	case "regex":
		s.Regex = string(value.Data)
	case "path":
		s.Path = string(value.Data)
	case "kind":
		s.Kind = kind(value.Data)
	case "secretGroup":
		s.SecretGroup, err = strconv.Atoi(string(value.Data))
	case "entropy":
		s.Entropy, err = strconv.ParseFloat(string(value.Data), 64)
	case "keywords":
		for item := value.Children(); item.Next(); {
			s.Keywords = append(s.Keywords, string(item.Node().Data))
		}
	}
	return err
}

// allowlists returns the rule's own, and those of its file.
func (r *Rule) allowlists() []allowlist {
	if !r.builtin {
		return r.file.allowlistsOf(*r.source)
	}
	shared, _, _ := strings.Cut(config.DefaultConfig, ruleHeader)
	var alone file
	mustParse(toml.Unmarshal([]byte(shared+ruleHeader+r.text), &alone))
	harden(&alone)
	return alone.allowlistsOf(alone.Rules[0])
}

func mustParse(err error) {
	if err != nil {
		panic("redact: the built-in rules do not parse: " + err.Error())
	}
}
