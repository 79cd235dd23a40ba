package review

import (
	"errors"
	"strings"
)

// Severity says how much a finding matters. A greater one matters more.
type Severity int

// The severities. No finding is of None, which is the worst of no findings.
const (
	None Severity = iota
	Low
	Medium
	High
	Critical
)

// ParseSeverity reads a severity in any case, also in the words of linters and models.
func ParseSeverity(word string) (Severity, error) {
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "critical", "blocker", "fatal":
		return Critical, nil
	case "high", "error", "major":
		return High, nil
	case "medium", "warning", "moderate":
		return Medium, nil
	case "low", "note", "info", "minor", "nit":
		return Low, nil
	}
	return None, errors.New("a severity is critical, high, medium or low")
}

func (s Severity) String() string {
	return [...]string{"none", "low", "medium", "high", "critical"}[min(max(s, None), Critical)]
}

// MarshalText makes a Severity encode as its name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (s *Severity) UnmarshalText(name []byte) (err error) {
	if *s = None; string(name) != None.String() {
		*s, err = ParseSeverity(string(name))
	}
	return err
}
