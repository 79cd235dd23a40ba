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

// Report is the result of a scan.
type Report struct {
	Findings []Finding
	Error    redact.Text // why the scan is not complete, or empty
}

// WriteText writes a line for each finding, as compilers do.
func (r Report) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, f := range r.Findings {
		path := textfile.Printable(f.Path.String())
		// A file's name must not become a command to the Actions runner.
		if strings.Contains(path, "::") || strings.Contains(path, "##[") {
			path = strings.ReplaceAll(strconv.Quote(path), "#", `\x23`)
		}
		fmt.Fprintf(out, "%s:%d:%d: %s\n", path, f.Line, f.Column, f.Rule)
	}
	return out.Flush()
}

// WriteJSON writes the report as one object.
func (r Report) WriteJSON(w io.Writer) error {
	type finding struct {
		File   redact.Text `json:"file"`
		Line   int         `json:"line"`
		Column int         `json:"column"`
		Rule   string      `json:"rule"`
		Known  bool        `json:"known"`
	}
	report := struct {
		Version  int         `json:"version"`
		Findings []finding   `json:"findings"`
		Error    redact.Text `json:"error,omitzero"`
	}{1, []finding{}, r.Error}
	for _, f := range r.Findings {
		report.Findings = append(report.Findings, finding{f.Path, f.Line, f.Column, f.Rule, f.Known})
	}
	return writeJSON(w, report)
}

// WriteSARIF writes the report in SARIF 2.1.0.
func (r Report) WriteSARIF(w io.Writer) error {
	type object = map[string]any // the schema is deep, and we only write it
	text := func(s string) object { return object{"text": s} }
	rules, results, ids := []object{}, []object{}, []string{}
	for _, f := range r.Findings {
		if !slices.Contains(ids, f.Rule) {
			ids, rules = append(ids, f.Rule), append(rules, object{"id": f.Rule, "shortDescription": text("A secret: " + f.Rule)})
		}
		uri := url.URL{Path: f.Path.String()}
		if strings.HasPrefix(uri.Path, "/") {
			uri.Scheme = "file"
		}
		results = append(results, object{
			"ruleId": f.Rule, "level": "error", "message": text("A secret was found here: " + f.Rule),
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": uri.String()}, "region": object{"startLine": f.Line, "startColumn": f.Column},
			}}},
		})
	}
	invocation := object{"executionSuccessful": r.Error == redact.Text{}}
	if r.Error != (redact.Text{}) {
		invocation["toolExecutionNotifications"] = []object{{"level": "error", "message": text(r.Error.String())}}
	}
	return writeJSON(w, object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []object{{
		"tool": object{"driver": object{"name": "fumehood", "rules": rules}}, "columnKind": "unicodeCodePoints", "invocations": []object{invocation}, "results": results,
	}}})
}

func writeJSON[T any](w io.Writer, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, strings.ReplaceAll(string(data), "##[", `#\u0023[`)+"\n")
	}
	return err
}
