package expr

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Value is what encoding/json decodes: nil, bool, float64, string, []Value or Object.
type Value = any

// Object is a value with properties, whose names ignore case.
type Object = map[string]Value

// filtered is the result of ".*": a later index applies to each of its items.
type filtered []Value

// Status is how a job or a step stands.
type Status string

// The statuses.
const (
	Success   Status = "success"
	Failure   Status = "failure"
	Cancelled Status = "cancelled"
	Skipped   Status = "skipped"
)

// Scope is all that an expression can read.
type Scope struct {
	Contexts Object
	Status   Status
}

func (s Scope) eval(n *node) (Value, error) {
	var operands []Value
	for i, operand := range n.operands {
		value, err := s.eval(operand)
		if err != nil || i == 0 && (n.name == "&&" && !isTrue(value) || n.name == "||" && isTrue(value)) {
			return value, err
		}
		operands = append(operands, value)
	}
	switch n.kind {
	case context:
		return s.Contexts[n.name], nil
	case index:
		return indexOf(operands[0], operands[1]), nil
	case filter:
		return itemsOf(operands[0]), nil
	case operator:
		return operate(n.name, operands), nil
	case call:
		return s.call(n.name, operands)
	}
	return n.literal, nil
}

func indexOf(value, key Value) Value {
	switch value := value.(type) {
	case Object:
		name := toText(key)
		if exact, ok := value[name]; ok {
			return exact
		}
		for other, item := range value {
			if strings.EqualFold(other, name) {
				return item
			}
		}
	case []Value:
		if i := toNumber(key); i >= 0 && i < float64(len(value)) {
			return value[int(i)]
		}
	case filtered:
		found := filtered{}
		for _, item := range value {
			if item = indexOf(item, key); item != nil {
				found = append(found, item)
			}
		}
		return found
	}
	return nil
}

func itemsOf(value Value) filtered {
	items := filtered{}
	switch value := value.(type) {
	case []Value:
		return value
	case Object:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			items = append(items, value[name])
		}
	case filtered:
		for _, item := range value {
			items = append(items, itemsOf(item)...)
		}
	}
	return items
}

func operate(op string, operands []Value) Value {
	switch op {
	case "!":
		return !isTrue(operands[0])
	case "&&", "||": // the first did not decide
		return operands[1]
	}
	order, ordered := compare(operands[0], operands[1])
	if op == "!=" {
		return !ordered || order != 0
	}
	return ordered && (order == 0 && strings.HasSuffix(op, "=") || order < 0 && op[0] == '<' || order > 0 && op[0] == '>')
}

// compare orders two strings without regard to case, and all else as numbers.
func compare(a, b Value) (order int, ordered bool) {
	if first, ok := a.(string); ok {
		if second, ok := b.(string); ok {
			return strings.Compare(strings.ToUpper(first), strings.ToUpper(second)), true
		}
	}
	x, y := toNumber(a), toNumber(b)
	return cmp.Compare(x, y), !math.IsNaN(x) && !math.IsNaN(y)
}

func isTrue(value Value) bool {
	switch value := value.(type) {
	case nil:
		return false
	case bool:
		return value
	case float64:
		return value != 0
	case string:
		return value != ""
	}
	return true
}

func toNumber(value Value) float64 {
	switch value := value.(type) {
	case nil, bool:
		if isTrue(value) {
			return 1
		}
		return 0
	case float64:
		return value
	case string:
		if n, err := parseNumber(cmp.Or(strings.TrimSpace(value), "0")); err == nil {
			return n
		}
	}
	return math.NaN()
}

func toText(value Value) string {
	switch value := value.(type) {
	case nil:
		return ""
	case bool:
		return strconv.FormatBool(value)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case string:
		return value
	case Object:
		return "Object"
	}
	return "Array"
}
