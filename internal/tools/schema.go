package tools

import (
	"encoding/json"
	"strings"
)

// schema is the part of JSON Schema that all three providers accept. It guides
// the model; params.check is what decides.
type schema struct {
	Type        string          `json:"type"`
	Description string          `json:"description,omitempty"`
	Default     json.RawMessage `json:"default,omitempty"`

	Enum      []string `json:"enum,omitempty"`
	MaxLength int64    `json:"maxLength,omitempty"`
	Minimum   *int64   `json:"minimum,omitempty"`
	Maximum   *int64   `json:"maximum,omitempty"`

	Items                *schema           `json:"items,omitempty"`
	Properties           map[string]schema `json:"properties,omitzero"`
	Required             []string          `json:"required,omitempty"`
	AdditionalProperties *bool             `json:"additionalProperties,omitempty"`
}

func (ps params) schema() schema {
	s := schema{Type: "object", Properties: map[string]schema{}, AdditionalProperties: new(false)}
	for _, p := range ps {
		s.Properties[p.name] = p.schema()
		if p.fallback == nil && !p.optional {
			s.Required = append(s.Required, p.name)
		}
	}
	return s
}

func (p param) schema() schema {
	s := schema{Type: "string", Description: p.description, Default: p.fallback}
	switch p.kind {
	case integerKind:
		s.Type, s.Minimum, s.Maximum = "integer", &p.min, &p.max
	case booleanKind:
		s.Type = "boolean"
	case enumKind:
		s.Enum = p.values
	case objectKind:
		s = p.item.schema()
		s.Description = p.description
	case listKind:
		s.Type, s.Items = "array", new(p.item.schema())
	case pathKind:
		s.Description += " (a path from the top of the repository)"
	default:
		s.MaxLength = p.maxLength
	}
	// Not as "pattern": clients would read RE2 as JavaScript, and fail on some of it.
	if p.pattern != nil {
		s.Description += " (must match " + p.pattern.String() + ")"
	}
	s.Description = strings.TrimSpace(s.Description)
	return s
}
