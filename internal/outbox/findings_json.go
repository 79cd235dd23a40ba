package outbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/fumehood/fumehood/internal/outbox/markdown"
)

// maxBrokenEntries bounds the work on a file that is not JSON.
const maxBrokenEntries = 50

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

// parseFindings reads what it can of findings.json, and notes the rest.
func (in *inspection) parseFindings(text string) []DraftFinding {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	entries, broken := splitEntries(text)
	if broken {
		in.omit(findingsFile, "part of it is not valid JSON; %d entries were recovered", len(entries))
	}
	var findings []DraftFinding
	for i, raw := range entries {
		finding, err := parseEntry(raw)
		if err != nil {
			in.omit(fmt.Sprintf("%s, entry %d", findingsFile, i+1), "%v", err)
			continue
		}
		findings = append(findings, finding)
	}
	return findings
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

func parseEntry(raw json.RawMessage) (DraftFinding, error) {
	var e entry
	err := json.Unmarshal(raw, &e)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return DraftFinding{}, errors.New("it is not an object")
		}
		return DraftFinding{}, fmt.Errorf("its %s is not a string", strings.ToLower(mismatch.Field))
	} else if err != nil {
		return DraftFinding{}, err
	}
	f := DraftFinding{
		Path: cmp.Or(e.Path, e.File, e.Filename), Body: cmp.Or(e.Body, e.Message, e.Comment), Side: e.Side,
		StartLine: cmp.Or(e.StartLine.first, e.Line.first), Line: cmp.Or(e.EndLine.last, e.Line.last),
	}
	if e.Suggestion != "" {
		f.Body += "\n\n" + markdown.CodeBlock("suggestion", strings.ReplaceAll(e.Suggestion, "\r\n", "\n"))
	}
	return f, nil
}
