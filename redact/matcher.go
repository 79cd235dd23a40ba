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
	inFiles   []int // those of them that are only for certain files, and not in everyLine
	idle      bool  // there is nothing to find
}

// A key says what a hit of the automaton may be the start of.
type key struct {
	kind     keyKind
	text     string
	name     string    // of a known secret
	rank     rank      // of a known secret
	original *original // of an excerpt
	offset   int       // of an excerpt's gram in its original
	rule     int
	keyword  int // among the rule's
}

type keyKind int

const (
	knownSecret keyKind = iota
	excerptGram
	ruleKeyword
	privateKeyHeader
	hexDumpRow
)

func newMatcher(forms []form, ruleList []*rules.Rule) *matcher {
	m := &matcher{rules: ruleList, keys: append(make([]key, 0, 2*len(ruleList)+len(forms)+1), key{kind: hexDumpRow, text: decode.DumpKey})}
	for _, f := range forms {
		if rank := f.rank(); rank == byValue || len(ruleList) > 0 {
			m.keys = f.appendKeys(m.keys, rank)
		}
	}
	if len(ruleList) > 0 {
		for _, header := range keyHeaders {
			m.keys = append(m.keys, key{kind: privateKeyHeader, text: header})
		}
	}
	for i, rule := range ruleList {
		for k, keyword := range rule.Keywords {
			m.keys = append(m.keys, key{kind: ruleKeyword, text: keyword, rule: i, keyword: k})
		}
		if len(rule.Keywords) == 0 && rule.NeedsPath() {
			m.inFiles = append(m.inFiles, i)
		} else if len(rule.Keywords) == 0 {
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

func (f form) rank() rank {
	switch {
	case f.guess != nil && f.guess.tolerated:
		return tolerated
	case f.original != nil && f.original.shared:
		return byName
	}
	return byValue
}

func (f form) appendKeys(keys []key, r rank) []key {
	if f.original == nil {
		return append(keys, key{kind: knownSecret, text: f.text, name: f.name, rank: r})
	}
	for _, at := range f.original.grams() {
		keys = append(keys, key{kind: excerptGram, text: f.text[at : at+gram], name: f.name, rank: r, original: f.original, offset: at})
	}
	return keys
}

// forPath returns m with the rules that try every line of this file.
func (m *matcher) forPath(path string) *matcher {
	for _, i := range m.inFiles {
		if m.rules[i].AppliesTo(path) {
			wider := *m
			wider.everyLine = append(slices.Clip(m.everyLine), i)
			m = &wider
		}
	}
	return m
}

// pathRules reports whether any rule is for this very file.
func (m *matcher) pathRules(path string) bool {
	return path != "" && slices.ContainsFunc(m.rules, func(r *rules.Rule) bool { return r.NeedsPath() && r.AppliesTo(path) })
}
