package policy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/goccy/go-yaml/ast"

	"github.com/fumehood/fumehood/internal/yamlfile"
)

// MaxFileSize is the most that a policy file or ceiling may hold.
const MaxFileSize = 64 << 10

// formatVersion is the one version of the file that this release knows.
const formatVersion = "1"

// ParseFile reads a policy file; name is for messages. Its relative paths start
// from the checkout.
func ParseFile(name string, data []byte) (Layer, error) {
	pairs, err := topLevel(name, data)
	if err != nil {
		return nil, err
	}
	l := Layer{}
	for _, pair := range pairs {
		where := fmt.Sprintf("%s:%d", name, yamlfile.Line(pair.Key))
		if err := l.add(pair, where); err != nil {
			return nil, fmt.Errorf("%s: %w", where, err)
		}
	}
	return l, nil
}

func topLevel(name string, data []byte) ([]*ast.MappingValueNode, error) {
	if len(data) > MaxFileSize {
		return nil, fmt.Errorf("%s is larger than the %d KiB that a policy may be; move a long prompt into prompt-file", name, MaxFileSize>>10)
	}
	body, err := yamlfile.Parse(name, data)
	switch body := body.(type) {
	case nil:
		return nil, err
	case *ast.MappingNode:
		return body.Values, nil
	}
	return nil, fmt.Errorf("%s:%d: expected settings as \"name: value\", such as \"timeout: 10m\"", name, yamlfile.Line(body))
}

func (l Layer) add(pair *ast.MappingValueNode, where string) error {
	key, err := scalar(pair.Key)
	if err != nil {
		return err
	}
	key = canonical(key)
	if key == "version" {
		if version, _ := scalar(pair.Value); version != formatVersion {
			return fmt.Errorf("this release reads version %s of the policy format; upgrade Fumehood, or remove the line", formatVersion)
		}
		return nil
	}
	s, err := lookup(key)
	switch {
	case err != nil:
		return err
	case key == "policy":
		return errors.New("a policy file cannot name another; remove the line")
	case l.has(key):
		return fmt.Errorf("%s is already set at %s; keep one", key, l[key].where)
	}
	items, err := s.nodeItems(pair.Value)
	if err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	if len(items) == 0 && !s.List {
		return fmt.Errorf("%s has no value; give one, or remove the line", key)
	}
	l[key] = value{items: items, where: where}
	return nil
}

// pairSeparators joins the halves of an item in the lists that people also
// write as mappings, as they do in a workflow.
var pairSeparators = map[string]string{"scope": ":", "env": "=", "with": "=", "credential": "="}

func (s Setting) nodeItems(node ast.Node) ([]string, error) {
	var items []string
	switch node := node.(type) {
	case *ast.SequenceNode:
		if !s.List {
			return nil, errOneValue
		}
		for _, element := range node.Values {
			if mapping, ok := element.(*ast.MappingNode); ok {
				more, err := s.nodeItems(mapping)
				if err != nil {
					return nil, err
				}
				items = append(items, more...)
				continue
			}
			item, err := scalar(element)
			if err != nil {
				return nil, err
			}
			items = append(items, s.splitItem(item)...)
		}
	case *ast.MappingNode:
		separator, ok := pairSeparators[s.Name]
		if !ok {
			return nil, errNotScalar
		}
		for _, pair := range node.Values {
			key, keyErr := scalar(pair.Key)
			val, valErr := scalar(pair.Value)
			if err := errors.Join(keyErr, valErr); err != nil {
				return nil, err
			}
			items = append(items, key+separator+val)
		}
	default:
		text, err := scalar(node)
		if err != nil {
			return nil, err
		}
		return s.splitText(text)
	}
	return items, nil
}

var errNotScalar = errors.New("expected a plain value; put it in quotes if it starts with * & ! [ { or holds \": \"")

// scalar returns a plain value; one that was left out is empty.
func scalar(node ast.Node) (string, error) {
	if text, ok := yamlfile.Text(node); ok || node.Type() == ast.NullType {
		return text, nil
	}
	return "", errNotScalar
}

func lookup(key string) (Setting, error) {
	nearest, best := "", 3
	for _, s := range Settings() {
		if s.Name == key {
			return s, nil
		}
		if d := levenshtein.ComputeDistance(key[:min(len(key), 40)], s.Name); d < best {
			nearest, best = s.Name, d
		}
	}
	if nearest != "" {
		return Setting{}, fmt.Errorf("%q is not a setting; did you mean %s?", key, nearest)
	}
	if len(key) > 20 || strings.Trim(key, "abcdefghijklmnopqrstuvwxyz- ") != "" {
		key = "this key" // it does not look like a name, so it may be a secret
	}
	return Setting{}, fmt.Errorf("%s is not a setting; \"fumehood run --help\" lists them", key)
}
