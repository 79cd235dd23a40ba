package review

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// The parts of SARIF 2.1.0 that are read or written.
type (
	sarifLog struct {
		Schema  string                  `json:"$schema"`
		Version string                  `json:"version"`
		Runs    []sarifRun[sarifResult] `json:"runs"`
	}
	sarifRun[Result json.RawMessage | sarifResult] struct {
		Tool struct {
			Driver     sarifTool   `json:"driver"`
			Extensions []sarifTool `json:"extensions,omitempty"`
		} `json:"tool"`
		Bases     map[string]sarifFile `json:"originalUriBaseIds,omitempty"`
		Artifacts []struct {
			Location sarifFile `json:"location"`
		} `json:"artifacts,omitempty"`
		Results []Result `json:"results"`
	}
	sarifTool struct {
		Name  string      `json:"name"`
		Rules []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          string                  `json:"id"`
		Description sarifMessage            `json:"shortDescription"`
		Messages    map[string]sarifMessage `json:"messageStrings,omitempty"`
		Default     struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration,omitzero"`
		Properties sarifProperties `json:"properties,omitzero"`
	}
	sarifResult struct {
		RuleID       string          `json:"ruleId"`
		RuleIndex    *int            `json:"ruleIndex,omitempty"`
		Kind         string          `json:"kind,omitempty"`
		Level        string          `json:"level"`
		Message      sarifMessage    `json:"message"`
		Locations    []sarifLocation `json:"locations"`
		Baseline     string          `json:"baselineState,omitempty"`
		Suppressions []sarifStatus   `json:"suppressions,omitempty"`
		Properties   sarifProperties `json:"properties,omitzero"`
	}
	sarifStatus struct {
		Status string `json:"status"`
	}
	sarifProperties struct {
		Severity loose `json:"severity,omitempty"`
		Score    loose `json:"security-severity,omitempty"`
	}
	sarifMessage struct {
		Text      string   `json:"text"`
		Markdown  string   `json:"markdown,omitempty"`
		ID        string   `json:"id,omitempty"`
		Arguments []string `json:"arguments,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			File   sarifFile `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
				EndLine   int `json:"endLine"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
	sarifFile struct {
		URI   string `json:"uri"`
		Base  string `json:"uriBaseId,omitempty"`
		Index *int   `json:"index,omitempty"`
	}
)

// sarifReader reads the results of one run.
type sarifReader struct {
	sarifRun[json.RawMessage]
	rules map[string]sarifRule
}

func newSARIFReader(run sarifRun[json.RawMessage]) *sarifReader {
	r := &sarifReader{run, map[string]sarifRule{}}
	for _, tool := range append(run.Tool.Extensions, run.Tool.Driver) {
		for _, rule := range tool.Rules {
			r.rules[rule.ID] = rule
		}
	}
	return r
}

func at[T any](list []T, index *int) (item T) {
	if index != nil && *index >= 0 && *index < len(list) {
		item = list[*index]
	}
	return item
}

func (r *sarifReader) read(raw json.RawMessage) (*Entry, error) {
	var result sarifResult
	if err := unmarshal(raw, &result); err != nil {
		return nil, err
	}
	accepted := func(s sarifStatus) bool { return s.Status == "" || s.Status == "accepted" }
	if result.Kind == "pass" || result.Kind == "notApplicable" || result.Baseline == "absent" || slices.ContainsFunc(result.Suppressions, accepted) {
		return nil, nil
	}
	rule, known := r.rules[result.RuleID]
	if !known {
		rule = at(r.Tool.Driver.Rules, result.RuleIndex)
	}
	place := at(result.Locations, new(0)).Physical
	e := &Entry{
		Path: r.path(place.File), StartLine: place.Region.StartLine, Line: place.Region.EndLine,
		Body: withRule(result.Message.filled(rule), cmp.Or(result.RuleID, rule.ID)),
	}
	if e.Severity = cmp.Or(result.Properties.severity(), rule.Properties.severity()); e.Severity != None {
		return e, nil
	}
	if result.Kind == "informational" {
		rule.Default.Level = "note"
	}
	return e, e.rate(strings.Replace(cmp.Or(result.Level, rule.Default.Level), "none", "note", 1))
}

func (r *sarifReader) path(file sarifFile) string {
	if file.URI == "" {
		file = at(r.Artifacts, file.Index).Location
	}
	name := uriPath(file.URI)
	// An absolute base is where the tool took the repository to be.
	if base := uriPath(r.Bases[file.Base].URI); name != "" && !path.IsAbs(name) && !path.IsAbs(base) {
		name = path.Join(base, name)
	}
	return name
}

func uriPath(uri string) string {
	if u, err := url.Parse(uri); err == nil && u.Scheme == "file" {
		return u.Path
	} else if name, err := url.PathUnescape(uri); err == nil {
		return name
	}
	return uri
}

func (m sarifMessage) filled(rule sarifRule) string {
	text := cmp.Or(m.Markdown, m.Text, rule.Messages[m.ID].Markdown, rule.Messages[m.ID].Text, rule.Description.Text)
	for i, argument := range m.Arguments[:min(len(m.Arguments), 20)] {
		if mark := "{" + strconv.Itoa(i) + "}"; strings.Count(text, mark)*len(argument) < maxMessage {
			text = strings.ReplaceAll(text, mark, argument)
		}
	}
	return text
}

// severity prefers our own word, and reads a score as GitHub's code scanning does.
func (p sarifProperties) severity() Severity {
	if s, err := ParseSeverity(string(p.Severity)); err == nil {
		return s
	}
	switch score, _ := strconv.ParseFloat(string(p.Score), 64); {
	case score >= 9:
		return Critical
	case score >= 7:
		return High
	case score >= 4:
		return Medium
	case score > 0:
		return Low
	}
	return None
}

// SARIF returns findings as a SARIF log, with a rule for each severity.
func SARIF(findings []Entry) ([]byte, error) {
	run := sarifRun[sarifResult]{Results: []sarifResult{}}
	run.Tool.Driver.Name = "fumehood"
	for s := Critical; s > None; s-- {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{ID: s.String(), Description: sarifMessage{Text: "A reviewer's finding of " + s.String() + " severity"}})
	}
	for _, f := range findings {
		var place sarifLocation
		if place.Physical.File.URI = (&url.URL{Path: f.Path}).String(); f.Side != "LEFT" { // deleted lines are not in the file
			place.Physical.Region.StartLine, place.Physical.Region.EndLine = cmp.Or(f.StartLine, f.Line), f.Line
		}
		run.Results = append(run.Results, sarifResult{
			RuleID: f.Severity.String(), Level: map[Severity]string{Critical: "error", High: "error", Medium: "warning", Low: "note"}[f.Severity],
			Message: sarifMessage{Text: f.Body, Markdown: f.Body}, Locations: []sarifLocation{place}, Properties: sarifProperties{Severity: loose(f.Severity.String())},
		})
	}
	data, err := json.MarshalIndent(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun[sarifResult]{run}}, "", "  ")
	return append(data, '\n'), err
}
