package review

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const sarifSample = `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"lint","rules":[
 {"id":"A1","defaultConfiguration":{"level":"error"},"messageStrings":{"m":{"text":"Unused {0}."}}},
 {"id":"S1","properties":{"security-severity":"9.1"}}]}},
 "originalUriBaseIds":{"SUB":{"uri":"sub/"}},"artifacts":[{"location":{"uri":"listed.go"}}],
 "results":[
 {"ruleIndex":0,"message":{"id":"m","arguments":["x"]},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"a%20b.go","uriBaseId":"SUB"},"region":{"startLine":3}}}]},
 {"ruleId":"A1","message":7},
 {"ruleId":"S1","level":"note","message":{"text":"Injected."},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"file:///workspace/c.go"},"region":{"startLine":4,"endLine":6}}}]},
 {"message":{"text":"Plain."},"locations":[{"physicalLocation":{"artifactLocation":{"index":0}}}]},
 {"message":{"text":"Hushed."},"suppressions":[{"kind":"inSource"}]},
 {"message":{"text":"Passed."},"kind":"pass"}]}]}`

const diagnostics = `{"message":"Part.","location":{"path":"a.go","range":{"start":{"line":2,"column":5}}},"code":{"value":"E1"},"suggestions":[{"range":{"start":{"line":2,"column":5},"end":{"line":2,"column":7}},"text":"x"}]}
{"message":"Whole.","severity":3,"location":{"path":"b.go"},"suggestions":[{"range":{"start":{"line":4,"column":1},"end":{"line":6,"column":1}},"text":"y\n"}]}`

func TestParse(t *testing.T) {
	whole := Entry{Path: "b.go", StartLine: 4, Line: 5, Body: "Whole.", Suggestion: "y\n", Severity: Low}
	part := func(s Severity) Entry {
		return Entry{Path: "a.go", StartLine: 2, Line: 2, Body: "Part.\n\nRule: `E1`", Severity: s}
	}
	for _, c := range []struct {
		text     string
		entries  []Entry
		problems string
		isReport bool
	}{
		{sarifSample, []Entry{
			{Path: "sub/a b.go", StartLine: 3, Body: "Unused x.\n\nRule: `A1`", Severity: High},
			{Path: "/workspace/c.go", StartLine: 4, Line: 6, Body: "Injected.\n\nRule: `S1`", Severity: Critical},
			{Path: "listed.go", Body: "Plain.", Severity: Medium},
		}, "[{2 its message is of the wrong type}]", true},
		{`{"runs":[{"results":[]}]}`, nil, "[]", true},
		{`{"runs":[{}]}`, nil, "[{0 a run has no list of results, so its tool did not finish}]", true},
		{diagnostics, []Entry{part(Medium), whole}, "[]", true},
		{"{oops\n" + diagnostics, []Entry{part(Medium), whole}, "[{0 part of it is not valid JSON; 2 entries were recovered}]", true},
		{`{"severity":"ERROR","diagnostics":[` + strings.Replace(diagnostics, "\n", ",[],", 1) + "]}", []Entry{part(High), whole}, "[{2 it is not an object}]", true},
		{`{"source":{"name":"lint"}}`, nil, "[]", true},
		{`[{"path":"a","severity":" CRITICAL","id":7},{"path":"b","severity":"Note"},{"path":"c","severity":9},{"id":"x","fixed":true}]`, []Entry{
			{Path: "a", Severity: Critical, ID: "7"}, {Path: "b", Severity: Low}, {Path: "c", Severity: Medium}, {ID: "x", Fixed: true, Severity: Medium},
		}, "[{3 its severity, so it counts as medium; a severity is critical, high, medium or low}]", false},
	} {
		for _, text := range []string{c.text, strings.ReplaceAll(strings.ReplaceAll(c.text, "\n", "\r\n"), `{"source`, "{\r\n\"source")} {
			if got := Parse(text); !slices.Equal(got.Entries, c.entries) || fmt.Sprint(got.Problems) != c.problems || got.IsReport != c.isReport {
				t.Errorf("%s\ngave %+v\nwant %+v, %s", text, got, c.entries, c.problems)
			}
		}
	}
}

func TestOurSARIFReadsBack(t *testing.T) {
	for s := Low; s <= Critical; s++ {
		want := Entry{Path: "a:b/c d%20#.go", StartLine: 2, Line: 3, Body: "Why?", Severity: s}
		data, err := SARIF([]Entry{want})
		got := Parse(string(data))
		if want.Body += "\n\nRule: `" + s.String() + "`"; err != nil || len(got.Entries) != 1 {
			t.Fatalf("%s gave %+v, %v", data, got, err)
		}
		if got.Entries[0].Path = strings.TrimPrefix(got.Entries[0].Path, "./"); got.Entries[0] != want {
			t.Errorf("%s gave %+v", data, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{sarifSample, diagnostics, "Text\n```findings\n[{\"path\":\"a\",\"line\":\"L1-2\"}]\n```"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, e := range append(Parse(text).Entries, Parse(SplitAnswer(text).Findings).Entries...) {
			if e.Severity < Low || e.Severity > Critical {
				t.Errorf("%q gave %+v", text, e)
			}
		}
	})
}
