package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/fumehood/fumehood/internal/yamlfile"
)

// namesDirectory tells an Action's directory from OWNER/REPO@REF and docker://IMAGE.
func namesDirectory(action string) bool {
	return strings.HasPrefix(action, "./") || strings.HasPrefix(action, "../") || !strings.Contains(action, "@") && !strings.Contains(action, "://")
}

func isInputName(name string) bool {
	return name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_-. ") == ""
}

func assignInput(p *Policy, item string) error {
	name, value, hasValue := strings.Cut(item, "=")
	if name = strings.TrimSpace(name); !hasValue || !isInputName(name) {
		return errors.New("use NAME=VALUE; for a value of several lines, write all of with as YAML")
	}
	if slices.ContainsFunc(p.With, func(v Variable) bool { return strings.EqualFold(v.Name, name) }) {
		return errors.New("an input is given twice; keep one")
	}
	p.With = append(p.With, Variable{Name: name, Value: value, HasValue: true})
	return nil
}

// inputsAsYAML reads a text that begins as the "with" of a workflow's step does,
// so that one can be moved as it stands. It reports false for any other.
func (s Setting) inputsAsYAML(text string) (items []string, isYAML bool, err error) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			name, _, found := strings.Cut(line+" ", ": ")
			isYAML = found && isInputName(name) && line[0] != '-'
			break
		}
	}
	if !isYAML {
		return nil, false, nil
	}
	node, err := yamlfile.Parse("its text", []byte(text))
	if err != nil {
		return nil, true, err
	}
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return nil, true, fmt.Errorf("expected inputs as %q", "name: value")
	}
	items, err = s.nodeItems(mapping)
	return items, true, err
}

// InputsAreLiteral reports whether with came through a runner, which has
// evaluated its expressions. What looks like one now is only text.
func (p *Policy) InputsAreLiteral() bool { return p.asked["with"].where == "input" }

func (p *Policy) checkAction() error {
	switch {
	case p.Action == "" && len(p.With) > 0:
		return p.Blame("with", errors.New("these are an Action's inputs; set action"))
	case p.Action != "" && p.Agent != "":
		return p.Blame("action", errors.New("agent is set as well; keep one of them"))
	}
	return nil
}
