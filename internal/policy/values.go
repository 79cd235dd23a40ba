package policy

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fumehood/fumehood/scopes"
)

// The parsers of single items. Their errors leave the item out: someone may
// have pasted a secret where a name belongs, and where it was set is said anyway.

func text(item string) (string, error) { return item, nil }

func lowerCase(item string) (string, error) { return strings.ToLower(item), nil }

// canonical folds the ways in which people spell one of our names.
func canonical(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}

func oneOf(values ...string) func(string) (string, error) {
	return func(item string) (string, error) {
		if item = canonical(item); !slices.Contains(values, item) {
			return "", fmt.Errorf("use one of %s", strings.Join(values, ", "))
		}
		return item, nil
	}
}

func boolean(item string) (bool, error) {
	item, err := oneOf("true", "false")(item)
	return item == "true", err
}

func count(item string) (int64, error) {
	n, err := strconv.ParseInt(strings.ReplaceAll(item, "_", ""), 10, 64)
	if err != nil || n <= 0 {
		return 0, errors.New("use a whole number above zero, in digits alone")
	}
	return n, nil
}

func pullNumber(item string) (int, error) {
	n, err := strconv.ParseInt(strings.TrimPrefix(item, "#"), 10, 32)
	if err != nil || n <= 0 {
		return 0, errors.New("use the pull request's number, such as 42")
	}
	return int(n), nil
}

// treePath reads a path inside the checkout.
func treePath(item string) (string, error) {
	if item = path.Clean(item); path.IsAbs(item) || item == "." || item == ".." || strings.HasPrefix(item, "../") {
		return "", errors.New("use a path beneath the checkout and relative to it, such as build")
	}
	return item, nil
}

// treeGlob reads a glob inside the checkout; "dir/" means all beneath dir.
func treeGlob(item string) (string, error) {
	if strings.HasSuffix(item, "/") {
		item += "**"
	}
	item, err := treePath(item)
	if err == nil && !doublestar.ValidatePattern(item) {
		err = errors.New("this is not a valid glob; close each [ and {, or escape it with \\")
	}
	return item, err
}

func variableName(item string) (string, error) {
	foreign := func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	if item == "" || unicode.IsDigit(rune(item[0])) || strings.ContainsFunc(item, foreign) {
		return "", errors.New("use a variable's name (letters, digits and _), not its value")
	}
	return item, nil
}

func variable(item string) (Variable, error) {
	name, value, hasValue := strings.Cut(item, "=")
	name, err := variableName(name)
	return Variable{Name: name, Value: value, HasValue: hasValue}, err
}

// assignEnv takes NAME, NAME=VALUE, or a glob of names.
func assignEnv(p *Policy, item string) error {
	if strings.Contains(item, "*") && !strings.Contains(item, "=") {
		p.EnvGlobs = append(p.EnvGlobs, item)
		_, err := variableName(strings.ReplaceAll(item, "*", "_"))
		return err
	}
	return many(variable, func(p *Policy) *[]Variable { return &p.Env })(p, item)
}

func credential(item string) (Variable, error) {
	v, err := variable(item)
	if err != nil {
		return v, err
	}
	if u, err := url.Parse(v.Value); err != nil || u.Host == "" || u.User != nil {
		return v, errors.New("use NAME=URL, where NAME is the variable that holds the key: SEARCH_KEY=https://api.example.com")
	}
	return v, nil
}

func assignScope(p *Policy, item string) error {
	set, err := scopes.Parse(item)
	if p.Scopes == nil {
		p.Scopes = scopes.Set{}
	}
	maps.Copy(p.Scopes, set)
	return err
}

// execRule reads a program and the globs for its arguments.
func execRule(item string) ([]string, error) {
	words, err := commandLine(item)
	if err == nil && (words[0] == "" || strings.ContainsAny(words[0], "*?")) {
		err = errors.New(`begin with a program's name or path, as in "git push *"; only arguments take globs`)
	}
	return words, err
}

// commandLine splits a command at spaces outside quotes. No shell ever sees it.
func commandLine(item string) ([]string, error) {
	var (
		words  []string
		word   strings.Builder
		quote  rune
		inWord bool
	)
	for _, r := range item + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote, inWord = r, true
		case quote != 0 || !unicode.IsSpace(r):
			word.WriteRune(r)
			inWord = true
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 || len(words) == 0 {
		return nil, errors.New("use a program and its arguments, with every quote closed")
	}
	return words, nil
}
