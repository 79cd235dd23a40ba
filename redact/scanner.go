package redact

import (
	"bytes"
	"slices"
	"sync"

	"github.com/fumehood/fumehood/redact/internal/decode"
	"github.com/fumehood/fumehood/redact/internal/literal"
	"github.com/fumehood/fumehood/redact/internal/pattern"
	"github.com/fumehood/fumehood/redact/internal/rules"
)

const (
	// decodeRounds is how often escapes, wrapping and encodings are each undone.
	decodeRounds = 3

	// The work allowed for a unit, in the pattern machine's steps.
	baseBudget     = 12_000
	budgetPerByte  = 40
	pathRuleFactor = 16 // the rules for Kubernetes' YAML search far ahead

	// A match may begin this far back and still be completed by the next line.
	maxWaitBytes = 4 << 10
	maxWaitLines = 24
)

// A span is a secret in the text that was scanned.
type span struct {
	start, end int
	name       string
	rank       rank
}

// rank says which of overlapping spans names the mask.
type rank int

const (
	tolerated rank = iota - 1 // masked, and no finding
	byName
	byFormat
	byValue
)

// scanner finds the secrets in one unit of text, and in each decoding of it.
type scanner struct {
	*matcher
	path   string
	factor int

	spans      []span
	unfinished int      // where a match began that the next line may complete
	undecided  int      // where its secret began
	key        keyBlock // a private key that is still open at the end

	machine pattern.Machine
	marks   decode.Marks
	views   [4 * decodeRounds]decode.View
	depth   int // how many of views lead to the text in hand
	hits    []literal.Hit
	tried   []attempt
	sawRow  bool
}

// attempt notes that a rule need not be tried again before a position.
type attempt struct{ rule, until int }

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scan looks at text, whose hits lie base bytes further on than they say. If
// plain, it has nothing to decode but a hex dump. It reports whether it finished.
func (s *scanner) scan(text []byte, hits []literal.Hit, base int, plain bool) bool {
	s.spans, s.key, s.depth, s.sawRow = s.spans[:0], keyBlock{}, 0, false
	s.unfinished, s.undecided = pattern.Nowhere, pattern.Nowhere
	s.machine.Budget = s.factor * (baseBudget + budgetPerByte*len(text))
	s.match(text, hits, base)
	if !plain || s.sawRow {
		s.decode(text)
	}
	return s.machine.Budget >= 0
}

func (s *scanner) decode(text []byte) {
	s.marks.Survey(text)
	follow := func(changed bool) {
		if changed {
			text, s.depth, s.sawRow = s.views[s.depth].Text, s.depth+1, false
			s.hits = s.set.Find(text, s.hits[:0])
			s.match(text, s.hits, 0)
			s.marks.Survey(text)
		}
	}
	for range decodeRounds {
		before := s.depth
		follow(s.views[s.depth].Unescape(text, &s.marks))
		follow(s.sawRow && s.views[s.depth].Undump(text))
		follow(s.views[s.depth].Unwrap(text, &s.marks))
		follow(s.views[s.depth].DecodeRuns(text, &s.marks))
		if s.depth == before {
			return
		}
	}
}

func (s *scanner) match(text []byte, hits []literal.Hit, base int) {
	s.tried = s.tried[:0]
	keyUntil := 0
	for _, hit := range hits {
		k, pos := &s.keys[hit.Key], int(hit.Pos)+base
		switch rest := text[pos:]; {
		case k.kind == knownSecret:
			if len(rest) >= len(k.text) && string(rest[:len(k.text)]) == k.text {
				s.add(pos, pos+len(k.text), k.name, k.rank)
			}
		case k.kind == excerptGram:
			if start, end, ok := k.original.excerptAt(text, pos, k.offset); ok {
				s.add(start, end, k.name, k.rank)
			}
		case !s.mayMatter(k, text, pos) || !literal.HasPrefixFold(rest, k.text):
		case k.kind == ruleKeyword:
			s.tryRule(k.rule, k.keyword, text, pos)
		case k.kind == hexDumpRow:
			s.sawRow = true
		case pos >= keyUntil:
			if body, ok := keyHeaderEnd(text, pos); ok {
				block := keyBlock{open: true}
				keyUntil = block.read(text, body, func(start, end int) { s.add(start, end, rules.PrivateKey, byFormat) })
				if block.open {
					s.key = block
				}
			}
		}
	}
	for _, i := range s.everyLine {
		s.tryRule(i, 0, text, 0)
	}
}

// tryRule tries a rule whose keyword stands at pos.
func (s *scanner) tryRule(index, keyword int, text []byte, pos int) {
	rule := s.rules[index]
	earlier := slices.IndexFunc(s.tried, func(a attempt) bool { return a.rule == index })
	if s.machine.Budget < 0 || (earlier >= 0 && pos < s.tried[earlier].until) || !rule.AppliesTo(s.path) {
		return
	}
	compiled, until := rule.Compiled(), 0
	if compiled.Offsets == nil {
		for from := 0; ; {
			match, ok := s.machine.Find(compiled.Pattern, text, from)
			if s.judge(rule, text, match, ok); !ok {
				break
			}
			from = max(match.SecretEnd, match.Start+1)
		}
		until = len(text)
	} else {
		for _, offset := range compiled.Offsets[keyword] {
			if offset <= pos && compiled.MayMatchAt(text, pos-offset) {
				match, ok := s.machine.MatchAt(compiled.Pattern, text, pos-offset)
				until = max(until, s.judge(rule, text, match, ok))
			}
		}
	}
	if until > 0 && earlier >= 0 {
		s.tried[earlier].until = until
	} else if until > 0 {
		s.tried = append(s.tried, attempt{index, until})
	}
}

// judge takes in the machine's last answer. It returns where the secret ends, if there is one.
func (s *scanner) judge(rule *rules.Rule, text []byte, match pattern.Match, ok bool) (end int) {
	if at := s.machine.Unfinished; at < len(text) && len(text)-at <= maxWaitBytes && bytes.Count(text[at:], []byte("\n")) <= maxWaitLines {
		s.unfinished = min(s.unfinished, s.source(at))
		if at := s.machine.UnfinishedSecret; at < len(text) {
			s.undecided = min(s.undecided, s.source(at))
		}
	}
	budget := s.machine.Budget
	if !ok || match.SecretStart < 0 || !rule.Accepts(&s.machine, text, &match) || s.machine.Budget < 0 || s.wasChance(rule, match) {
		return 0
	}
	s.machine.Budget = budget // a line full of real secrets is no flood
	// Vendors lengthen their tokens, and a rule's length is then only the least.
	for end = match.SecretEnd; end < len(text) && pattern.IsWord(text[end-1]) && pattern.IsWord(text[end]); end++ {
		s.machine.Budget--
	}
	rank := byFormat
	if rule.Vague {
		rank = byName
	}
	s.add(match.SecretStart, end, rule.ID, rank)
	return end
}

// wasChance judges a match by what stood around it before each decoding, which
// can leave a stretch of a binary's base64 standing alone.
func (s *scanner) wasChance(rule *rules.Rule, match pattern.Match) bool {
	start, end := match.SecretStart, match.SecretEnd
	for i := s.depth - 1; i >= 0; i-- {
		start, end = s.views[i].Source(start, end)
		if text := s.views[i].Input(); rule.IsChance(text[:start], text[start:end], text[end:]) {
			return true
		}
	}
	return false
}

func (s *scanner) source(pos int) int {
	start, _ := s.sourceSpan(pos, pos+1)
	return start
}

// sourceSpan turns a part of the text in hand into the part of the unit that it came from.
func (s *scanner) sourceSpan(start, end int) (int, int) {
	for i := s.depth - 1; i >= 0; i-- {
		start, end = s.views[i].Source(start, end)
	}
	return start, end
}

func (s *scanner) add(start, end int, name string, r rank) {
	start, end = s.sourceSpan(start, end)
	s.spans = append(s.spans, span{start, end, name, r})
}
