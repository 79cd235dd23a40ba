package review

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Entry is a finding as it was handed in, unchecked.
type Entry struct {
	Path            string
	Line, StartLine int
	Side            string
	Body            string
	Suggestion      string // what is to replace the lines
	Proof           *Proof // nil without one
	Severity        Severity
	ID              string // of an earlier finding that this is about
	Fixed           bool   // that finding no longer stands; nothing but ID is needed
}

// rate sets the severity. An unknown one is reported, and does not cost the entry.
func (e *Entry) rate(word string) (err error) {
	if e.Severity, err = ParseSeverity(cmp.Or(word, Medium.String())); err != nil {
		e.Severity = Medium
		return fmt.Errorf("its severity, so it counts as medium; %w", err)
	}
	return nil
}

// withRule adds the name of a linter's rule to its message.
func withRule(message, rule string) string {
	if rule == "" || message == "" || strings.ContainsAny(rule, "`\n") {
		return message
	}
	return message + "\n\nRule: `" + rule + "`"
}

// loose is a field that is meant to be a string, and may be any value.
type loose string

func (l *loose) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(l)) != nil {
		*l = loose(data)
	}
	return nil
}

// lineRange is 12, "12", "L12" or "10-12".
type lineRange struct{ first, last int }

func (r *lineRange) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `" `)
	if text == "null" || text == "" {
		return nil
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	number := func(s string) int {
		n, err := strconv.ParseFloat(strings.Trim(s, "L "), 64)
		if err != nil || n != math.Trunc(n) || n > math.MaxInt32 {
			return -1
		}
		return int(max(n, -1))
	}
	if r.first, r.last = number(first), number(last); r.first < 0 || r.last < 0 {
		return errors.New("its line is not a line number")
	}
	return nil
}

// readEntry reads a finding in our own format, under the names that models give its fields.
func readEntry(raw json.RawMessage) (*Entry, error) {
	var f struct {
		Path, File, Filename   string
		Body, Message, Comment string
		Line                   lineRange
		StartLine              lineRange `json:"start_line"`
		EndLine                lineRange `json:"end_line"`
		Side, Suggestion       string
		Proof                  json.RawMessage

		Severity, Level, ID, Fixed, Status, State loose
	}
	if err := unmarshal(raw, &f); err != nil {
		return nil, err
	}
	e := &Entry{
		Path: cmp.Or(f.Path, f.File, f.Filename), Body: cmp.Or(f.Body, f.Message, f.Comment), Side: f.Side, Suggestion: f.Suggestion,
		StartLine: cmp.Or(f.StartLine.first, f.Line.first), Line: cmp.Or(f.EndLine.last, f.Line.last),
		Proof: ReadProof(f.Proof), ID: string(f.ID), Fixed: f.Fixed == "true" || strings.EqualFold(string(cmp.Or(f.Status, f.State)), "fixed"),
	}
	return e, e.rate(string(cmp.Or(f.Severity, f.Level)))
}

// unmarshal is json.Unmarshal with errors that a person can act on, and that quote nothing.
func unmarshal[T any](raw json.RawMessage, into *T) error {
	err := json.Unmarshal(raw, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field == "" {
		return errors.New("it is not an object")
	} else if ok {
		return fmt.Errorf("its %s is of the wrong type", strings.ToLower(mismatch.Field))
	}
	return err
}
