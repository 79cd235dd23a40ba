package review

import (
	"cmp"
	"encoding/json"
	"strings"
)

// diagnostic is a finding in reviewdog's formats, rdjson and rdjsonl.
type diagnostic struct {
	Message  string
	Severity loose
	Code     struct{ Value loose }
	Location struct {
		Path  string
		Range textRange
	}
	Suggestions []struct {
		Range textRange
		Text  string
	}
}

// textRange ends before End, unless it has no columns.
type textRange struct{ Start, End struct{ Line, Column int } }

func (r textRange) lastLine() int {
	if r.End.Column == 1 && r.End.Line > r.Start.Line {
		return r.End.Line - 1
	}
	return cmp.Or(r.End.Line, r.Start.Line)
}

func (r textRange) isWholeLines() bool {
	return r.Start.Line > 0 && r.Start.Column <= 1 && (r.Start.Column+r.End.Column == 0 || r.lastLine() < r.End.Line)
}

// readDiagnostic takes the severity of the whole report, for a diagnostic without one.
func readDiagnostic(raw json.RawMessage, overall loose) (*Entry, error) {
	var d diagnostic
	if err := unmarshal(raw, &d); err != nil {
		return nil, err
	}
	lines := d.Location.Range
	e := &Entry{Path: d.Location.Path, Body: withRule(d.Message, string(d.Code.Value))}
	if len(d.Suggestions) == 1 && d.Suggestions[0].Range.isWholeLines() { // a forge replaces nothing less
		lines, e.Suggestion = d.Suggestions[0].Range, d.Suggestions[0].Text
	}
	e.StartLine, e.Line = lines.Start.Line, lines.lastLine()
	byNumber := strings.NewReplacer("UNKNOWN_SEVERITY", "", "0", "", "1", "error", "2", "warning", "3", "info")
	return e, e.rate(cmp.Or(byNumber.Replace(string(d.Severity)), byNumber.Replace(string(overall))))
}
