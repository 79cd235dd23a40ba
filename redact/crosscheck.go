package redact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect/codec"

	"github.com/fumehood/fumehood/redact/internal/pattern"
	"github.com/fumehood/fumehood/redact/internal/rules"
)

// crossCheckDepth is how many encodings, one inside another, are undone.
const crossCheckDepth = 2

// CrossCheck is a second opinion on redacted text, before publishing. It applies
// gitleaks' rules as they are written, with gitleaks' decoder and Go's regular
// expressions, and so shares no matcher with a Redactor. It leaves out what a
// Redactor passes on purpose. If ctx ends first, it returns an error: the text
// is unchecked.
func CrossCheck(ctx context.Context, text string) (findings []Finding, err error) {
	done := make(chan error, 1)
	var found []Finding
	go func() {
		done <- eachLeak(ctx, text, func(l leak) {
			if !l.isWaived() {
				found = append(found, l.Finding)
			}
		})
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, fmt.Errorf("gitleaks' rules were not all applied to the text: %w", err)
	}
	return found, nil
}

// A leak is a match of one of gitleaks' rules.
type leak struct {
	Finding
	line, match, secret string
	above               string // the line before
}

// A layer is the text after some rounds of decoding.
type layer struct {
	text, lower string
	decoded     []*codec.EncodedSegment // in the last round
}

func eachLeak(ctx context.Context, text string, report func(leak)) error {
	layers := []layer{{text: text, lower: strings.ToLower(text)}}
	for decoder := codec.NewDecoder(); len(layers) <= crossCheckDepth; {
		last := layers[len(layers)-1]
		next, decoded := decoder.Decode(last.text, last.decoded)
		if len(decoded) == 0 {
			break
		}
		layers = append(layers, layer{next, strings.ToLower(next), decoded})
	}
	loaded, err := rulesFor(layers)
	if err != nil {
		return err
	}
	for _, id := range loaded.OrderedRules {
		rule := loaded.Rules[id]
		for _, l := range layers {
			if ctx.Err() != nil || !l.hasAny(rule.Keywords) {
				continue
			}
			for _, at := range rule.Regex.FindAllStringSubmatchIndex(l.text, -1) {
				if found, ok := l.leakAt(at, rule, text); ok && !slices.ContainsFunc(slices.Concat(loaded.Allowlists, rule.Allowlists), found.isAllowedBy) {
					report(found)
				}
			}
		}
	}
	return nil
}

func (l layer) hasAny(keywords []string) bool {
	return len(keywords) == 0 || slices.ContainsFunc(keywords, func(k string) bool { return strings.Contains(l.lower, strings.ToLower(k)) })
}

// rulesFor compiles only the rules that could match, which are few.
func rulesFor(layers []layer) (config.Config, error) {
	var all config.ViperConfig
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &all); err != nil {
		return config.Config{}, err
	}
	needed := all
	needed.Rules = nil
	for _, rule := range all.Rules {
		if rule.Regex != "" && rule.Path == "" && slices.ContainsFunc(layers, func(l layer) bool { return l.hasAny(rule.Keywords) }) {
			needed.Rules = append(needed.Rules, rule)
		}
	}
	return needed.Translate()
}

// leakAt makes a leak of a match, unless its secret is too plain or an earlier layer had it.
func (l layer) leakAt(at []int, rule config.Rule, original string) (found leak, ok bool) {
	found.Rule, found.match = rule.RuleID, strings.Trim(l.text[at[0]:at[1]], "\n")
	found.secret = found.match
	for group := len(at)/2 - 1; group > 0; group-- {
		if start, end := at[2*group], at[2*group+1]; start < end && (rule.SecretGroup == 0 || rule.SecretGroup == group) {
			found.secret = l.text[start:end]
		}
	}
	if rule.Entropy > 0 && rules.Entropy([]byte(found.secret)) <= rule.Entropy+1e-6 {
		return found, false
	}
	start := at[0] + strings.Index(l.text[at[0]:at[1]], found.match)
	rest, _, _ := strings.Cut(l.text[start+len(found.match):], "\n")
	found.line = l.text[strings.LastIndexByte(l.text[:start], '\n')+1 : start+len(found.match)+len(rest)]
	above := l.text[:strings.LastIndexByte(l.text[:start], '\n')+1]
	found.above = above[strings.LastIndexByte(strings.TrimSuffix(above, "\n"), '\n')+1:]
	if l.decoded != nil {
		segments := codec.SegmentsWithDecodedOverlap(l.decoded, at[0], at[1])
		if len(segments) == 0 {
			return found, false
		}
		start = codec.AdjustMatchIndex(segments, at[:2])[0]
	}
	before := original[:min(max(start, 0), len(original))]
	found.Line, found.Column = strings.Count(before, "\n")+1, len(before)-strings.LastIndexByte(before, '\n')
	return found, true
}

func (l leak) isAllowedBy(a *config.Allowlist) bool {
	matches := a.RegexAllowed(cmp.Or(map[string]string{"match": l.match, "line": l.line}[a.RegexTarget], l.secret))
	stops, _ := a.ContainsStopWord(l.secret)
	if a.MatchCondition != config.AllowlistMatchAnd {
		return matches || stops
	}
	// A text has neither a path nor a commit.
	return len(a.Paths)+len(a.Commits) == 0 && (matches || len(a.Regexes) == 0) && (stops || len(a.StopWords) == 0)
}

// isWaived reports whether a leak is a deliberate exception.
func (l leak) isWaived() bool {
	if l.Rule == rules.PrivateKey { // it takes any text between two such lines for a key
		hasBody, block := false, keyBlock{open: true}
		body, _ := keyHeaderEnd([]byte(l.secret), 0)
		block.read([]byte(l.secret), body, func(int, int) { hasBody = true })
		return !hasBody
	}
	index := slices.IndexFunc(rules.Builtin(), func(r *rules.Rule) bool { return r.ID == l.Rule })
	if index < 0 {
		return false
	}
	rule := rules.Builtin()[index]
	before, after, _ := strings.Cut(l.line, l.secret)
	if rule.Compiled().Offsets == nil && !(layer{lower: strings.ToLower(l.line)}).hasAny(rule.Keywords) {
		return true
	}
	return rule.Waives(&pattern.Machine{Budget: 1 << 20}, []byte(l.above+before), []byte(l.secret), []byte(after))
}
