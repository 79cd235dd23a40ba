package expr

import (
	"encoding/json"
	"strings"
	"testing"
)

var names = Names{"inputs": nil, "github": {"event", "token"}}

func scope(t testing.TB, status Status) Scope {
	s := Scope{Status: status}
	const contexts = `{"inputs":{"my-name":"Ada","empty":"","n":"10","trap":"${{ github.token }}"},
		"github":{"token":"t","event":{"number":7,"labels":[{"name":"Bug"},{"name":"ui"},{}]}}}`
	if err := json.Unmarshal([]byte(contexts), &s.Contexts); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		"a ${{inputs.my-name}} b ${{ INPUTS['MY-NAME'] }} $x }}": "a Ada b Ada $x }}",
		"${{ inputs.trap }}": "${{ github.token }}",
		"${{ inputs.empty || inputs.absent.deeper || 'it''s }}' }}":                "it's }}",
		"${{ inputs.n == 10 && github.token || '' }}":                              "t",
		"${{ 'a' == 'A' }} ${{ 'false' == false }} ${{ null == 0 }} ${{ !'' }}":    "true false true true",
		"${{ inputs.n > 9 }} ${{ inputs.n > '9' }} ${{ 'x' != 1 }} ${{ 2<=2 }}":    "true false true true",
		"${{ 0xff }} ${{ -2.5e1 }} ${{ github.event.number }} ${{ github.event }}": "255 -25 7 Object",
		"${{ true || false && false }} ${{ !(1 == 1) }}":                           "true false",
		"${{ join(github.event.labels.*.name, '+') }} ${{ join('one') }}":          "Bug+ui one",
		"${{ contains(github.event.labels[*].name, 'bug') }}":                      "true",
		"${{ contains('Hello', 'ELL') && startsWith('ab', 'A') }}":                 "true",
		"${{ format('{{{0}}} {1}', 'a', github.event.labels[1].name) }}":           "{a} ui",
		`${{ toJSON(fromJSON('{"a":["<"]}').a) }}`:                                 "[\n  \"<\"\n]",
		"${{ false && fromJSON('') }}":                                             "false",
		Quote("${{ secrets.X }} '${{"):                                             "${{ secrets.X }} '${{",
	} {
		template, err := Parse(text, names)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got, err := template.Expand(scope(t, Success)); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestWhatCannotBeEvaluatedIsRefusedByName(t *testing.T) {
	for source, want := range map[string]string{
		"secrets.KEY": "context secrets", "true || hashFiles('a')": "function hashFiles", "github.retention_days": "github.retention_days",
		"github['nope']": "github.nope", "1 +": "out of place", "(1": ") is missing", "contains(1)": "number of arguments", "": "value is missing",
		strings.Repeat("(", 100): "nested", "'open": "no }}",
	} {
		if _, err := Parse("${{ "+source+" }}", names); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", source, err, want)
		}
	}
}

func TestConditions(t *testing.T) {
	for text, want := range map[string][2]bool{ // after success, and after a failure
		"": {true, false}, "inputs.n": {true, false}, "${{ inputs.empty }}": {false, false},
		"always()": {true, true}, "${{ failure() && inputs.n }}": {false, true}, "!cancelled()": {true, true},
	} {
		condition, err := ParseCondition(text, names)
		if err != nil {
			t.Fatal(err)
		}
		for i, status := range []Status{Success, Failure} {
			if got, err := condition.Holds(scope(t, status)); got != want[i] || err != nil {
				t.Errorf("%q after %s gives %v, %v", text, status, got, err)
			}
		}
	}
}

func FuzzExpressions(f *testing.F) {
	f.Add("a ${{ format('{0}', join(github.event.labels.*.name)) == inputs['n'] || !(1 < 0x2) }}")
	f.Fuzz(func(t *testing.T, text string) {
		s := scope(t, Success)
		if template, err := Parse(text, names); err == nil {
			_, _ = template.Expand(s)
		}
		if condition, err := ParseCondition(text, names); err == nil {
			_, _ = condition.Holds(s)
		}
		quoted, err := Parse(Quote(text), names)
		if got, _ := quoted.Expand(s); err != nil || got != text {
			t.Errorf("quoted, %q gives %q, %v", text, got, err)
		}
	})
}
