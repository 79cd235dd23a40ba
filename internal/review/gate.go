package review

import (
	"errors"
	"fmt"
)

// Gate is what the setting fail-on asks for. The zero value lets every run pass.
type Gate struct {
	Severity Severity // the least that fails; None for no such limit
}

// Add makes the gate fail on one more of the setting's items.
func (g *Gate) Add(item string) error {
	s, err := ParseSeverity(item)
	if err != nil {
		return errors.New("it must be critical, high, medium or low")
	}
	if g.Severity == None || s < g.Severity {
		g.Severity = s
	}
	return nil
}

// IsSet reports whether the gate can fail.
func (g Gate) IsSet() bool { return g != Gate{} }

// Evidence is what a gate decides on.
type Evidence struct {
	Missing string   // why there is no review to go by, or empty
	Worst   Severity // of the findings that stand
}

// Check returns why the gate fails, or nil.
func (g Gate) Check(e Evidence) error {
	switch {
	case g.IsSet() && e.Missing != "":
		return fmt.Errorf("fail-on is set, and %s", e.Missing)
	case g.Severity != None && e.Worst >= g.Severity:
		return fmt.Errorf("fail-on is %s, and a finding of %s severity stands", g.Severity, e.Worst)
	}
	return nil
}
