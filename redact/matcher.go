package redact

import (
	"slices"

	"github.com/fumehood/fumehood/redact/internal/decode"
	"github.com/fumehood/fumehood/redact/internal/literal"
	"github.com/fumehood/fumehood/redact/internal/rules"
)

// A matcher is one automaton for the keywords of all rules and the forms of
// all known secrets. It does not change.
type matcher struct {
	set       *literal.Set
	keys      []key
	rules     []*rules.Rule
	everyLine []int // the rules without keywords
	idle      bool  // there is nothing to find
}

// A key says what a hit of the automaton may be the start of.
type key struct {
	kind    keyKind
	text    string
	name    string // of a known secret
	rank    rank   // of a known secret
	rule    int
	keyword int // among the rule's
}

type keyKind int

const (
	knownSecret keyKind = iota
	ruleKeyword
	privateKeyHeader
	hexDumpRow
)

func newMatcher(forms []form, ruleList []*rules.Rule) *matcher {
	m := &matcher{rules: ruleList, keys: []key{{kind: hexDumpRow, text: decode.DumpKey}}}
	for _, f := range forms {
		if f.guess == nil || !f.guess.tolerated {
			m.keys = append(m.keys, key{kind: knownSecret, text: f.text, name: f.name, rank: byValue})
		} else if len(ruleList) > 0 {
			m.keys = append(m.keys, key{kind: knownSecret, text: f.text, name: f.name, rank: tolerated})
		}
	}
	if len(ruleList) > 0 {
		m.keys = append(m.keys, key{kind: privateKeyHeader, text: keyBegin})
	}
	for i, rule := range ruleList {
		for k, keyword := range rule.Keywords {
			m.keys = append(m.keys, key{kind: ruleKeyword, text: keyword, rule: i, keyword: k})
		}
		if len(rule.Keywords) == 0 {
			m.everyLine = append(m.everyLine, i)
		}
	}
	m.idle = len(m.keys) == 1
	texts := make([]string, len(m.keys))
	for i, k := range m.keys {
		texts[i] = k.text
	}
	m.set = literal.NewSet(texts)
	return m
}

// pathRules reports whether any rule is for this very file.
func (m *matcher) pathRules(path string) bool {
	return path != "" && slices.ContainsFunc(m.rules, func(r *rules.Rule) bool { return r.NeedsPath() && r.AppliesTo(path) })
}
