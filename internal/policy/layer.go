package policy

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"
)

// Layer holds the settings of one source, by name, not yet validated.
type Layer map[string]value

type value struct {
	items []string
	where string // the flag, input, variable or line that set it
	base  string // what a relative path starts from; empty means the checkout
}

func (v value) describe(name string) string {
	if v.where == "" {
		return name
	}
	return fmt.Sprintf("%s (%s)", name, v.where)
}

func (l Layer) has(name string) bool {
	_, ok := l[name]
	return ok
}

// Only returns the named settings alone.
func (l Layer) Only(names ...string) Layer {
	kept := maps.Clone(l)
	maps.DeleteFunc(kept, func(name string, _ value) bool { return !slices.Contains(names, name) })
	return kept
}

func (l Layer) overriddenBy(over Layer) Layer {
	merged := Layer{}
	maps.Copy(merged, l)
	maps.Copy(merged, over)
	// Both say what the agent is asked, so either replaces the other.
	for name, rival := range map[string]string{"prompt": "prompt-file", "prompt-file": "prompt"} {
		if over.has(name) && !over.has(rival) {
			delete(merged, rival)
		}
	}
	return merged
}

// FromFlags makes a layer of each flag's values, by the setting's name. Of a
// repeated flag that is no list, the last counts.
func FromFlags(flags map[string][]string) (Layer, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	l := Layer{}
	for _, s := range Settings() {
		given := flags[s.Name]
		if len(given) == 0 {
			continue
		}
		if !s.List {
			given = given[len(given)-1:]
		}
		v := value{where: "flag --" + s.Name, base: cwd}
		for _, item := range given {
			v.items = append(v.items, s.splitItem(item)...)
		}
		if len(v.items) == 0 && !s.List {
			return nil, fmt.Errorf("%s: the value is empty; give one, or leave the flag out", v.describe(s.Name))
		}
		l[s.Name] = v
	}
	return l, nil
}

// FromEnv makes a layer of the variables that are named prefix plus a
// setting's EnvName. A list has one item a line; an empty variable is unset.
func FromEnv(prefix string, getenv func(string) string) (Layer, error) {
	cwd, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	l := Layer{}
	for _, s := range Settings() {
		v := value{where: "variable " + prefix + s.EnvName(), base: cwd}
		if prefix == InputPrefix {
			v.where = "input"
		}
		if v.items, err = s.splitText(getenv(prefix + s.EnvName())); err != nil {
			return nil, fmt.Errorf("%s: %w", v.describe(s.Name), err)
		}
		if len(v.items) > 0 {
			l[s.Name] = v
		}
	}
	return l, nil
}

// The prefixes of the variables through which the Action and the shell wrapper
// get their settings.
const (
	InputPrefix = "INPUT_"
	ShellPrefix = "FUMEHOOD_"
)

// Items reads an input that is a list but no setting, as FromEnv would.
func Items(text string) []string {
	items, _ := Setting{List: true}.splitText(text) // only a single value can be at fault
	return items
}

// splitText reads a value that may span lines. It passes over what people
// carry along from YAML lists: comment lines and a dash before each item.
func (s Setting) splitText(text string) ([]string, error) {
	if s.verbatim {
		return s.splitItem(text), nil
	}
	if s.Name == "with" {
		if items, isYAML, err := s.inputsAsYAML(text); isYAML {
			return items, err
		}
	}
	var items []string
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line = strings.TrimSpace(line)
		if s.List {
			if strings.HasPrefix(line, "#") {
				continue
			}
			line = strings.TrimPrefix(line, "- ")
		}
		items = append(items, s.splitItem(line)...)
	}
	if len(items) > 1 && !s.List {
		return nil, errOneValue
	}
	return items, nil
}

var errOneValue = errors.New("this setting takes one value, not a list")

func (s Setting) splitItem(item string) []string {
	switch {
	case strings.TrimSpace(item) == "":
		return nil
	case s.words:
		// "contents: read" is how a workflow spells a permission.
		item = strings.ReplaceAll(item, ": ", ":")
		return strings.FieldsFunc(item, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	return []string{item}
}
