package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// arity says how many arguments a function takes, if there is one of that name.
func arity(name string) (least, most int, known bool) {
	switch name {
	case "success", "failure", "cancelled", "always":
		return 0, 0, true
	case "tojson", "fromjson":
		return 1, 1, true
	case "contains", "startswith", "endswith":
		return 2, 2, true
	case "join":
		return 1, 2, true
	case "format":
		return 1, 255, true
	}
	return 0, 0, false
}

func (s Scope) call(name string, args []Value) (Value, error) {
	upper := func(i int) string { return strings.ToUpper(toText(args[i])) }
	switch name {
	case "always":
		return true, nil
	case "startswith":
		return strings.HasPrefix(upper(0), upper(1)), nil
	case "endswith":
		return strings.HasSuffix(upper(0), upper(1)), nil
	case "contains":
		if items, ok := asList(args[0]); ok {
			return slices.ContainsFunc(items, func(item Value) bool { return isTrue(operate("==", []Value{item, args[1]})) }), nil
		}
		return strings.Contains(upper(0), upper(1)), nil
	case "join":
		return join(args[0], toText(append(args, ",")[1])), nil
	case "format":
		return format(toText(args[0]), args[1:])
	case "tojson":
		var text strings.Builder
		encoder := json.NewEncoder(&text)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		err := encoder.Encode(args[0])
		return strings.TrimSuffix(text.String(), "\n"), err
	case "fromjson":
		var value Value
		if err := json.Unmarshal([]byte(toText(args[0])), &value); err != nil {
			return nil, fmt.Errorf("fromJSON was given no JSON: %w", err)
		}
		return value, nil
	}
	return s.Status == Status(name), nil
}

func asList(value Value) ([]Value, bool) {
	if items, ok := value.(filtered); ok {
		return items, true
	}
	items, ok := value.([]Value)
	return items, ok
}

func join(list Value, separator string) string {
	items, ok := asList(list)
	if !ok {
		return toText(list)
	}
	var texts []string
	for _, item := range items {
		texts = append(texts, toText(item))
	}
	return strings.Join(texts, separator)
}

// format replaces {0}, {1} and so on; a doubled brace stands for one.
func format(pattern string, args []Value) (string, error) {
	var text strings.Builder
	for {
		i := strings.IndexAny(pattern, "{}")
		if i < 0 {
			return text.String() + pattern, nil
		}
		text.WriteString(pattern[:i])
		brace, rest := pattern[i:i+1], pattern[i+1:]
		if strings.HasPrefix(rest, brace) {
			text.WriteString(brace)
			pattern = rest[1:]
			continue
		}
		digits, rest, closed := strings.Cut(rest, "}")
		n, err := strconv.ParseUint(digits, 10, 8)
		if brace == "}" || !closed || err != nil || int(n) >= len(args) {
			return "", errors.New("format has a brace that names none of its arguments")
		}
		text.WriteString(toText(args[n]))
		pattern = rest
	}
}
