package scopes_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/scopes"
)

func TestParse(t *testing.T) {
	for input, want := range map[string]string{
		"":                                       "none",
		"none":                                   "none",
		"issues:none":                            "none",
		"pull_requests:read":                     "pull-requests:read",
		"Pull-Requests: READ":                    "pull-requests:read",
		"issues:read, contents:read":             "contents:read, issues:read",
		"issues: read\r\n\r\ncontents: read\r\n": "contents:read, issues:read",
	} {
		set, err := scopes.Parse(input)
		if err != nil || set.String() != want {
			t.Errorf("Parse(%q) = %v, %v; want %s", input, set, err, want)
		}
	}
}

func TestParseExplainsMistakes(t *testing.T) {
	for input, want := range map[string]string{
		"pull-requests:write": "published for it",
		"workflows:write":     "published for it",
		"write-all":           "published for it",
		"secrets:read":        "choose from actions",
		"read-all":            "choose from actions",
		"issues":              "write issues:read",
		"issues:reed":         "write issues:read",
	} {
		_, err := scopes.Parse("contents:read", input)
		if err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, scopes.ErrWrite) != (want == "published for it") {
			t.Errorf("Parse(%q): %v; want an error with %q", input, err, want)
		}
	}
}

func TestCovers(t *testing.T) {
	wide := scopes.Set{scopes.Contents: scopes.Read, scopes.Issues: scopes.Write}
	narrow := scopes.Set{scopes.Issues: scopes.Read, scopes.Metadata: scopes.Read}
	if !wide.Covers(narrow) || narrow.Covers(wide) || !narrow.Covers(nil) {
		t.Errorf("%v should cover %v, and not the other way round", wide, narrow)
	}
}
