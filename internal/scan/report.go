package scan

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
)

// A Report writes each finding of a scan as it comes, and keeps none.
type Report struct {
	out    *bufio.Writer // it keeps its first error for Flush
	layout layout
	count  int
}

// A layout is the text of a report in one format.
type layout interface {
	start() string
	finding(f Finding, first bool) string
	end(failure string, empty bool) string
}

// NewReport starts a report in text, json or sarif.
func NewReport(dst io.Writer, format string) (*Report, error) {
	l, ok := map[string]layout{"text": textLayout{}, "json": jsonLayout{}, "sarif": &sarifLayout{}}[format]
	if !ok {
		return nil, fmt.Errorf("there is no format %q; use text, json or sarif", format)
	}
	r := &Report{out: bufio.NewWriterSize(dst, 32<<10), layout: l}
	_, _ = r.out.WriteString(l.start())
	return r, nil
}

// Add writes a finding.
func (r *Report) Add(f Finding) {
	_, _ = r.out.WriteString(r.layout.finding(f, r.count == 0))
	r.count++
}

// Count returns how many findings there are.
func (r *Report) Count() int { return r.count }

// End completes the report. failure says why the scan is not complete, or is empty.
func (r *Report) End(failure redact.Text) error {
	_, _ = r.out.WriteString(r.layout.end(failure.String(), r.count == 0))
	return r.out.Flush()
}

// textLayout has a line for each finding, as compilers do.
type textLayout struct{}

func (textLayout) start() string           { return "" }
func (textLayout) end(string, bool) string { return "" }

func (textLayout) finding(f Finding, _ bool) string {
	path := textfile.Printable(f.Path.String())
	// A file's name must not become a command to the Actions runner.
	if strings.Contains(path, "::") || strings.Contains(path, "##[") {
		path = strings.ReplaceAll(strconv.Quote(path), "#", `\x23`)
	}
	return fmt.Sprintf("%s:%d:%d: %s\n", path, f.Line, f.Column, f.Rule)
}

type jsonLayout struct{}

func (jsonLayout) start() string { return "{\n  \"version\": 1,\n  \"findings\": [" }

func (jsonLayout) finding(f Finding, first bool) string {
	return element(first, "    ", struct {
		File   redact.Text `json:"file"`
		Line   int         `json:"line"`
		Column int         `json:"column"`
		Rule   string      `json:"rule"`
		Known  bool        `json:"known"`
	}{f.Path, f.Line, f.Column, f.Rule, f.Known})
}

func (jsonLayout) end(failure string, empty bool) string {
	if failure != "" {
		failure = ",\n  \"error\": " + encode("", failure)
	}
	return endOfList(empty, "  ") + failure + "\n}\n"
}

// sarifLayout is SARIF 2.1.0. The results come first, since the rest depends on them.
type sarifLayout struct{ rules []string }

type object = map[string]any // the schema is deep, and we only write it

func (*sarifLayout) start() string {
	return `{
  "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
  "version": "2.1.0",
  "runs": [
    {
      "columnKind": "unicodeCodePoints",
      "results": [`
}

func (s *sarifLayout) finding(f Finding, first bool) string {
	if !slices.Contains(s.rules, f.Rule) {
		s.rules = append(s.rules, f.Rule)
	}
	uri := url.URL{Path: f.Path.String()}
	if strings.HasPrefix(uri.Path, "/") {
		uri.Scheme = "file"
	}
	return element(first, "        ", object{
		"ruleId": f.Rule, "level": "error", "message": object{"text": "A secret was found here: " + f.Rule},
		"locations": []object{{"physicalLocation": object{
			"artifactLocation": object{"uri": uri.String()}, "region": object{"startLine": f.Line, "startColumn": f.Column},
		}}},
	})
}

func (s *sarifLayout) end(failure string, empty bool) string {
	const indent = "      "
	rules := []object{}
	for _, id := range s.rules {
		rules = append(rules, object{"id": id, "shortDescription": object{"text": "A secret: " + id}})
	}
	invocation := object{"executionSuccessful": failure == ""}
	if failure != "" {
		invocation["toolExecutionNotifications"] = []object{{"level": "error", "message": object{"text": failure}}}
	}
	return endOfList(empty, indent) +
		",\n" + indent + `"invocations": ` + encode(indent, []object{invocation}) +
		",\n" + indent + `"tool": ` + encode(indent, object{"driver": object{"name": "fumehood", "rules": rules}}) +
		"\n    }\n  ]\n}\n"
}

func element[T any](first bool, indent string, value T) string {
	if first {
		return "\n" + indent + encode(indent, value)
	}
	return ",\n" + indent + encode(indent, value)
}

func endOfList(empty bool, indent string) string {
	if empty {
		return "]"
	}
	return "\n" + indent + "]"
}

// encode returns JSON that cannot be a command to the Actions runner.
func encode[T any](indent string, value T) string {
	data, _ := json.MarshalIndent(value, indent, "  ") // it is made of strings and numbers
	return strings.ReplaceAll(string(data), "##[", `#\u0023[`)
}
