// Package review is what a review is made of, whoever hands it in and wherever
// it goes: findings, their severities, and the gate. Nothing here makes a text
// safe to show.
package review

import (
	"encoding/json"
	"fmt"
	"strings"
)

const (
	maxEntries       = 20_000
	maxMessage       = 64 << 10 // that a SARIF message may grow to by its arguments
	maxBrokenEntries = 50       // bounds the work on a file that is not JSON
)

// Parsed is what could be read of a file of findings.
type Parsed struct {
	Entries  []Entry
	Problems []Problem
	IsReport bool // it is a tool's report, in SARIF or reviewdog's format
}

// Problem tells of a part of the file that was left out.
type Problem struct {
	Entry int // counted from 1; 0 for the file as a whole
	Why   string
}

// A reader returns an entry, a problem, both, or for what is no finding neither.
type reader func(json.RawMessage) (*Entry, error)

// parser counts the entries that it has come to.
type parser struct {
	Parsed
	count int
}

// Parse reads what it can of a file of findings, and notes the rest. They may be
// in a list, in an object that wraps one, in SARIF or in reviewdog's formats.
// Failing that, each object that can be read counts, wherever it stands.
func Parse(text string) Parsed {
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "```") {
		_, text, _ = strings.Cut(strings.TrimRight(text, "`"), "\n")
	}
	var p parser
	var list []json.RawMessage
	if json.Unmarshal([]byte(text), &list) == nil {
		p.add(p.readAny, list...)
	} else if text != "{}" && !p.addObjects(text) {
		p.Problems = append(p.Problems, Problem{Why: fmt.Sprintf("part of it is not valid JSON; %d entries were recovered", len(p.Entries))})
	}
	if p.count > maxEntries {
		p.Problems = append(p.Problems, Problem{Why: fmt.Sprintf("only the first %d of its %d entries are read", maxEntries, p.count)})
	}
	return p.Parsed
}

func (p *parser) add(read reader, entries ...json.RawMessage) {
	for _, raw := range entries {
		if p.count++; p.count > maxEntries {
			continue
		}
		e, err := read(raw)
		if e != nil {
			p.Entries = append(p.Entries, *e)
		}
		if err != nil {
			p.Problems = append(p.Problems, Problem{p.count, err.Error()})
		}
	}
}

// addObjects reports whether there were objects, and none that is broken.
func (p *parser) addObjects(text string) (whole bool) {
	found, broken := false, false
	for failures := 0; failures <= maxBrokenEntries; {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		if text = text[start:]; !strings.HasPrefix(strings.TrimLeft(text[1:], " \t\r\n"), `"`) {
			text, broken = text[1:], true
			continue
		}
		var raw json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text))
		if decoder.Decode(&raw) != nil {
			text, broken, failures = text[1:], true, failures+1
			continue
		}
		text, found = text[decoder.InputOffset():], true
		p.addObject(raw)
	}
	return found && !broken
}

// addObject adds the entries that an object wraps, or else the object itself.
func (p *parser) addObject(raw json.RawMessage) {
	var o struct {
		Findings, Comments, Diagnostics []json.RawMessage
		Runs                            []sarifRun[json.RawMessage]
		Source                          *struct{ Name string }
		Severity                        loose
		Message, Body                   json.RawMessage
	}
	_ = json.Unmarshal(raw, &o) // it goes on after a field of the wrong type
	switch {
	case o.Runs != nil:
		p.IsReport = true
		for _, run := range o.Runs {
			if p.add(newSARIFReader(run).read, run.Results...); run.Results == nil {
				p.Problems = append(p.Problems, Problem{Why: "a run has no list of results, so its tool did not finish"})
			}
		}
	case o.Findings != nil || o.Comments != nil:
		p.add(p.readAny, append(o.Findings, o.Comments...)...)
	case o.Diagnostics != nil || o.Source != nil && o.Source.Name != "" && o.Message == nil && o.Body == nil:
		p.IsReport = true
		p.add(func(raw json.RawMessage) (*Entry, error) { return readDiagnostic(raw, o.Severity) }, o.Diagnostics...)
	default:
		p.add(p.readAny, raw)
	}
}

// readAny tells an entry's format by how it gives its place.
func (p *parser) readAny(raw json.RawMessage) (*Entry, error) {
	var shape struct {
		Path, File, Filename loose
		Location             struct{ Path string }
		Locations            []json.RawMessage
	}
	switch _ = json.Unmarshal(raw, &shape); {
	case shape.Path+shape.File+shape.Filename != "":
	case shape.Location.Path != "":
		p.IsReport = true
		return readDiagnostic(raw, "")
	case shape.Locations != nil:
		return new(sarifReader).read(raw)
	}
	return readEntry(raw)
}
