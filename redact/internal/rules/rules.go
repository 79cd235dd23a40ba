// Package rules loads rules in gitleaks' TOML, and adapts gitleaks' own to text
// that an attacker wrote.
package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pelletier/go-toml/v2"

	"github.com/fumehood/fumehood/redact/internal/literal"
	"github.com/fumehood/fumehood/redact/internal/pattern"
)

// Rule is one pattern for a secret.
type Rule struct {
	ID string
	// Keywords are in lower case. A rule without any is tried on every line.
	Keywords []string
	// Generic is set for a rule that goes by a value's name, not its format.
	Generic bool
	// Vague is set if any other rule that finds the same secret says better what it is.
	Vague bool

	compiled atomic.Pointer[Compiled]
	*source
	file       *file
	builtin    bool
	beforeHost bool // its secret lies between a URL's "://" and "@"
	path       func() *regexp.Regexp
}

// Compiled is a rule's expression, ready to run.
type Compiled struct {
	*pattern.Pattern
	// Offsets says, for each keyword, how far before it a match can start. If
	// it is nil, the line that has a keyword must be searched.
	Offsets [][]int

	excuses func() []excuse // few rules that are tried ever match
}

type file struct {
	Extend     *struct{ Path, URL string }
	Rules      []source
	AllowList  *allowlist
	Allowlists []allowlist

	patterns sync.Map // of its allowlists by expression, since all rules share some
}

type source struct {
	ID, Regex, Path string
	SecretGroup     int
	Entropy         float64
	Keywords        []string
	AllowList       *allowlist
	Allowlists      []allowlist
	SkipReport      bool
	Kind            kind // heeded only in a built-in rule

	text string // the TOML of a built-in rule, whose allowlists are decoded when they are needed
}

// A kind says what marks a rule's secret, and so how a match is judged.
type kind string

const (
	byPrefix     kind = "prefix"     // what follows it must not be words
	byService    kind = "service"    // a service's name is in the value's
	byName       kind = "name"       // the value may be code
	byAssignment kind = "assignment" // the name and the value are judged together
	inURL        kind = "url"
	asArgument   kind = "argument" // all but a placeholder is a password
	asPassword   kind = "password" // it must be random, or chosen as passwords are
	asRandom     kind = "random"   // it must not be words
)

type allowlist struct {
	Condition, RegexTarget                          string
	Regexes, StopWords, Paths, Commits, TargetRules []string
}

func (a allowlist) needsAll() bool {
	return strings.EqualFold(a.Condition, "and") || a.Condition == "&&"
}

// Parse reads more rules.
func Parse(text []byte) ([]*Rule, error) {
	var f file
	if err := toml.Unmarshal(text, &f); err != nil {
		// The decoder's own message can quote the file, which may hold a secret.
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := at.Position()
			return nil, fmt.Errorf("line %d, column %d is not valid in gitleaks' TOML", line, column)
		}
		return nil, errors.New("it is not in gitleaks' TOML format")
	}
	for i, s := range f.Rules {
		if err := s.check(f.allowlistsOf(s)); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		if s.Regex+s.Path == "" && !f.mayInherit(s.ID) {
			return nil, fmt.Errorf("rule %d: %s has no regex; check how that key is spelt", i+1, s.ID)
		}
	}
	rules := f.rules(false)
	switch {
	case len(rules) > 0:
	case f.Extend != nil && f.Extend.Path+f.Extend.URL != "":
		return nil, errors.New("its rules are all in the file that it extends, which is not followed; give that file instead")
	case f.Extend == nil && f.AllowList == nil && len(f.Allowlists) == 0:
		return nil, errors.New("it has no [[rules]] with a regex")
	}
	return rules, nil
}

// mayInherit reports whether a rule with this id can take its regex from what the file extends.
func (f *file) mayInherit(id string) bool {
	return f.Extend != nil && f.Extend.Path+f.Extend.URL != "" || id == PrivateKey ||
		slices.ContainsFunc(Builtin(), func(r *Rule) bool { return r.ID == id })
}

func (s source) check(allowlists []allowlist) error {
	if strings.TrimSpace(s.ID) == "" {
		return errors.New("it has no id")
	}
	if _, err := pattern.Compile(s.Regex, max(s.SecretGroup, 0)); err != nil {
		return fmt.Errorf("%s: %w", s.ID, err)
	}
	expressions := []string{s.Path}
	for _, a := range allowlists {
		if !a.needsAll() && !slices.Contains([]string{"", "or", "||"}, strings.ToLower(a.Condition)) {
			return fmt.Errorf(`%s: an allowlist's condition must be "AND", "&&", "OR" or "||"`, s.ID)
		}
		if !slices.Contains([]string{"", "secret", "match", "line"}, a.RegexTarget) {
			return fmt.Errorf(`%s: an allowlist's regexTarget must be "secret", "match" or "line"`, s.ID)
		}
		expressions = append(expressions, a.Regexes...)
	}
	for _, expression := range expressions {
		if _, err := regexp.Compile(expression); err != nil {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
	}
	return nil
}

func (f *file) allowlistsOf(s source) []allowlist {
	all := slices.Concat(s.Allowlists, f.Allowlists)
	for _, single := range []*allowlist{s.AllowList, f.AllowList} {
		if single != nil {
			all = append(all, *single)
		}
	}
	return slices.DeleteFunc(all, func(a allowlist) bool { return len(a.TargetRules) > 0 && !slices.Contains(a.TargetRules, s.ID) })
}

func (f *file) rules(builtin bool) (rules []*Rule) {
	for i := range f.Rules {
		s := &f.Rules[i]
		if s.Regex == "" || s.SkipReport {
			continue
		}
		if !builtin {
			s.Kind = ""
		}
		r := &Rule{ID: s.ID, source: s, file: f, builtin: builtin, Generic: builtin && s.ID == genericKey}
		r.Vague = r.Generic || (builtin && s.ID == genericSecret)
		r.beforeHost = builtin && slices.Equal(s.Keywords, []string{"://"})
		if !slices.ContainsFunc(s.Keywords, func(k string) bool { return len(k) < literal.MinKey }) {
			for _, keyword := range s.Keywords {
				r.Keywords = append(r.Keywords, strings.ToLower(keyword))
			}
		}
		if r.NeedsPath() {
			r.path = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(r.Path) })
		}
		rules = append(rules, r)
	}
	return rules
}

// namePrefix lets a rule's match begin with the whole name around its keyword.
// It changes no secret, and would be tried from every byte.
const namePrefix = `[\w.-]{0,50}?`

// Expression returns the regex that is run.
func (r *Rule) Expression() string {
	if r.builtin {
		return strings.ReplaceAll(r.Regex, namePrefix, "")
	}
	return r.Regex
}

// Compiled is made on first use: most logs meet few rules.
func (r *Rule) Compiled() *Compiled {
	if c := r.compiled.Load(); c != nil {
		return c
	}
	return r.compile()
}

func (r *Rule) compile() *Compiled {
	p, err := pattern.Compile(r.Expression(), r.SecretGroup)
	if err != nil {
		panic("redact: a rule that was checked does not compile: " + err.Error())
	}
	c := &Compiled{Pattern: p, excuses: sync.OnceValue(r.excuses)}
	if len(r.Keywords) > 0 {
		c.Offsets, _ = p.Anchors(r.Keywords)
	}
	r.compiled.CompareAndSwap(nil, c) // two goroutines may have come here at once
	return r.compiled.Load()
}

// NeedsPath reports whether the rule is only for certain files.
func (r *Rule) NeedsPath() bool { return r.Path != "" }

// AppliesTo reports whether the rule is for the file at path, which may be "".
func (r *Rule) AppliesTo(path string) bool {
	return r.Path == "" || (path != "" && r.path().MatchString(path))
}
