package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type kind string

const (
	stringKind  kind = "string"
	pathKind    kind = "path"
	integerKind kind = "integer"
	enumKind    kind = "enum"
	booleanKind kind = "boolean"

	// Only built-in tools have these.
	textKind   kind = "text" // a string that is never an argument, so any character will do
	listKind   kind = "list" // of objects
	objectKind kind = "object"
)

// Lengths, in characters. An argument of the longest still fits the kernel's 128 KiB.
const (
	defaultMaxLength = 1024
	maxMaxLength     = 30_000
)

type param struct {
	name, description string
	kind              kind
	fallback          json.RawMessage // the default
	optional          bool            // it has no default, yet may be left out

	pattern     *regexp.Regexp // anchored at both ends
	maxLength   int64
	min, max    int64
	values      []string
	flag        string
	mayBeAbsent bool
	item        params
	orByPath    bool // the list may also come as an object of texts, by their paths
}

type params []param

// values holds checked parameters in the form in which they fill an argument.
type values map[string]string

func (vs values) number(name string, fallback int) int {
	if n, err := strconv.Atoi(vs[name]); err == nil {
		return n
	}
	return fallback
}

func (ps params) find(name string) *param {
	if i := slices.IndexFunc(ps, func(p param) bool { return p.name == name }); i >= 0 {
		return &ps[i]
	}
	return nil
}

// check validates a call's arguments, short of looking at any file. Its error
// lists every mistake, so that the model can mend them in one try. workspace is
// the directory that an absolute path may start with.
func (ps params) check(arguments json.RawMessage, workspace string) (values, error) {
	var given map[string]json.RawMessage
	if len(arguments) > 0 && json.Unmarshal(arguments, &given) != nil {
		return nil, errors.New("the parameters must be a JSON object")
	}
	var mistakes []error
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(given)), func(name string) bool { return ps.find(name) != nil })
	if len(unknown) > 0 {
		mistakes = append(mistakes, fmt.Errorf("there is no parameter %.60q; %s", unknown[:min(len(unknown), 5)], ps.summary()))
	}
	vs := values{}
	for _, p := range ps {
		raw := given[p.name]
		if raw == nil || bytes.Equal(raw, []byte("null")) {
			raw = p.fallback
		}
		var err error
		if raw != nil {
			vs[p.name], err = p.check(raw, workspace)
		} else if !p.optional {
			err = fmt.Errorf("is required (%s)", p.kind)
		}
		if err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s %w", p.name, err))
		}
	}
	return vs, errors.Join(mistakes...)
}

func (ps params) summary() string {
	if len(ps) == 0 {
		return "the tool takes none"
	}
	names := make([]string, len(ps))
	for i, p := range ps {
		names[i] = p.name
	}
	return "the parameters are " + strings.Join(names, ", ")
}

// check validates one value. Its error is the rest of a sentence that starts with the name.
func (p param) check(raw json.RawMessage, workspace string) (string, error) {
	switch p.kind {
	case integerKind:
		return p.checkInteger(string(raw))
	case booleanKind:
		if text := string(raw); text == "true" || text == "false" {
			return text, nil
		}
		return "", errors.New("must be true or false, without quotes")
	case objectKind:
		if _, err := p.item.check(raw, workspace); err != nil {
			return "", fmt.Errorf("has a mistake: %w", err)
		}
		return string(raw), nil
	case listKind:
		return string(raw), p.checkList(raw, workspace)
	}
	var text string
	err := json.Unmarshal(raw, &text)
	switch {
	case p.kind == enumKind && (err != nil || !slices.Contains(p.values, text)):
		return "", fmt.Errorf("must be one of the strings %q", p.values)
	case p.kind == enumKind:
		return text, nil
	case err != nil:
		return "", errors.New("must be a string")
	case int64(utf8.RuneCountInString(text)) > p.maxLength:
		return "", fmt.Errorf("must be at most %d characters long", p.maxLength)
	case p.kind == textKind:
		return text, nil
	case strings.ContainsRune(text, 0), p.pattern == nil && strings.ContainsFunc(text, unicode.IsControl):
		return "", errors.New("must be one line, without control characters")
	case p.kind == pathKind:
		if text, err = cleanPath(text, workspace); err != nil {
			return "", err
		}
	}
	if p.pattern != nil && !p.pattern.MatchString(text) {
		return "", fmt.Errorf("must match %s", p.pattern)
	}
	return text, nil
}

func (p param) checkInteger(text string) (string, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		// JSON does not tell 3 from 3.0.
		if f, floatErr := strconv.ParseFloat(text, 64); floatErr == nil && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			n, err = int64(f), nil
		}
	}
	if err != nil || n < p.min || n > p.max {
		return "", fmt.Errorf("must be a whole number from %d to %d, without quotes", p.min, p.max)
	}
	return strconv.FormatInt(n, 10), nil
}

func (p param) checkList(raw json.RawMessage, workspace string) error {
	if p.orByPath && json.Unmarshal(raw, new(map[string]string)) == nil {
		return nil
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil || int64(len(items)) > p.maxLength {
		return fmt.Errorf("must be a list of at most %d objects", p.maxLength)
	}
	for i, item := range items {
		if _, err := p.item.check(item, workspace); err != nil {
			return fmt.Errorf("has a mistake in item %d: %w", i+1, err)
		}
	}
	return nil
}

// cleanPath returns a path relative to the workspace and free of "..". Tools
// get this form, so what is checked is what they open.
func cleanPath(unsafePath, workspace string) (string, error) {
	name := path.Clean(unsafePath)
	if rest, ok := strings.CutPrefix(name+"/", workspace+"/"); ok && workspace != "" {
		name = path.Clean(rest)
	}
	if path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../") {
		return "", errors.New(`must be a path inside the workspace, relative to its top, such as "src/main.go" or "."`)
	}
	return name, nil
}
