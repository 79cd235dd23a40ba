// Package review is what a review is made of, whoever hands it in and wherever
// it goes. Nothing here makes a text safe to show.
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

const (
	maxEntries       = 5000
	maxBrokenEntries = 50 // bounds the work on a file that is not JSON
)

// Entry is a finding as it was handed in, unchecked.
type Entry struct {
	Path            string
	Line, StartLine int
	Side            string
	Body            string
	Suggestion      string // what is to replace the lines
}

// Parsed is what could be read of a file of findings.
type Parsed struct {
	Entries  []Entry
	Problems []Problem
}

// Problem tells of a part of the file that was left out.
type Problem struct {
	Entry int // counted from 1; 0 for the file as a whole
	Why   string
}

// entry is a finding in findings.json, under the names that models give its fields.
type entry struct {
	Path, File, Filename   string
	Body, Message, Comment string
	Line                   lineRange
	StartLine              lineRange `json:"start_line"`
	EndLine                lineRange `json:"end_line"`
	Side                   string
	Suggestion             string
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

// Parse reads what it can of a file of findings, and notes the rest.
func Parse(text string) (p Parsed) {
	entries, broken := splitEntries(text)
	if broken {
		p.Problems = append(p.Problems, Problem{Why: fmt.Sprintf("part of it is not valid JSON; %d entries were recovered", len(entries))})
	}
	if len(entries) > maxEntries {
		p.Problems = append(p.Problems, Problem{Why: fmt.Sprintf("only the first %d of its %d entries are read", maxEntries, len(entries))})
	}
	for i, raw := range entries[:min(len(entries), maxEntries)] {
		if e, err := parseEntry(raw); err != nil {
			p.Problems = append(p.Problems, Problem{i + 1, err.Error()})
		} else {
			p.Entries = append(p.Entries, e)
		}
	}
	return p
}

// splitEntries finds the entries in a list, in an object that wraps one, or
// failing that in each object that can be read, wherever it stands.
func splitEntries(text string) (entries []json.RawMessage, broken bool) {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "```") {
		_, text, _ = strings.Cut(strings.TrimRight(text, "`"), "\n")
	}
	if json.Unmarshal([]byte(text), &entries) == nil {
		return entries, false
	}
	failures := 0
	for failures <= maxBrokenEntries {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		if text = text[start:]; !strings.HasPrefix(strings.TrimLeft(text[1:], " \t\n"), `"`) {
			text, broken = text[1:], true
			continue
		}
		var raw json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text))
		if decoder.Decode(&raw) != nil {
			text, broken, failures = text[1:], true, failures+1
			continue
		}
		text = text[decoder.InputOffset():]
		var wrapper struct{ Findings, Comments []json.RawMessage }
		if json.Unmarshal(raw, &wrapper) != nil || wrapper.Findings == nil && wrapper.Comments == nil {
			entries = append(entries, raw)
		} else if entries = append(append(entries, wrapper.Findings...), wrapper.Comments...); entries == nil {
			entries = []json.RawMessage{}
		}
	}
	return entries, broken || entries == nil
}

func parseEntry(raw json.RawMessage) (Entry, error) {
	var e entry
	err := json.Unmarshal(raw, &e)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return Entry{}, errors.New("it is not an object")
		}
		return Entry{}, fmt.Errorf("its %s is not a string", strings.ToLower(mismatch.Field))
	} else if err != nil {
		return Entry{}, err
	}
	return Entry{
		Path: cmp.Or(e.Path, e.File, e.Filename), Body: cmp.Or(e.Body, e.Message, e.Comment), Side: e.Side, Suggestion: e.Suggestion,
		StartLine: cmp.Or(e.StartLine.first, e.Line.first), Line: cmp.Or(e.EndLine.last, e.Line.last),
	}, nil
}
