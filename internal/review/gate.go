package review

import (
	"errors"
	"fmt"
	"strings"
)

// Gate is what the setting fail-on asks for. The zero value lets every run pass.
type Gate struct {
	Severity   Severity // the least that fails; None for no such limit
	Unread     bool     // whether a changed file that no model was shown fails
	Reproduced bool     // whether a finding that was reproduced fails
}

// Add makes the gate fail on one more of the setting's items.
func (g *Gate) Add(item string) error {
	if strings.EqualFold(item, "unread") {
		g.Unread = true
		return nil
	} else if strings.EqualFold(item, string(Reproduced)) {
		g.Reproduced = true
		return nil
	}
	s, err := ParseSeverity(item)
	if err != nil {
		return errors.New("it must be critical, high, medium, low, unread or reproduced")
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
	Missing    string   // why there is no review to go by, or empty
	Worst      Severity // of the findings that stand
	Unread     bool     // unless a model was shown every changed file
	Reproduced bool     // a finding that was reproduced stands
}

// Check returns why the gate fails, or nil.
func (g Gate) Check(e Evidence) error {
	switch {
	case g.IsSet() && e.Missing != "":
		return fmt.Errorf("fail-on is set, and %s", e.Missing)
	case g.Severity != None && e.Worst >= g.Severity:
		return fmt.Errorf("fail-on is %s, and a finding of %s severity stands", g.Severity, e.Worst)
	case g.Reproduced && e.Reproduced:
		return errors.New("fail-on is reproduced, and a finding stands whose test fails")
	case g.Unread && e.Unread:
		return errors.New("fail-on is unread, and not every changed file was shown to a model; have the agent read the rest, split the change, or name in ignore-path what needs no review")
	}
	return nil
}
