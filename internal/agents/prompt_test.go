package agents_test

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestThePromptSaysOnlyWhatIsTrueOfTheRun(t *testing.T) {
	files := func(name, content string) fstest.MapFS {
		return fstest.MapFS{name: {Data: []byte(content)}}
	}
	plain := agents.Briefing{Workspace: "/w", ContextDir: "/c", Context: files("other", "x")}.Prompt()
	testkit.Contains(t, plain, "/w", "not a git repository", "read-only", "There is no diff", "no network", "gh does not work", "severity", "suggestion", "```findings")
	for want, b := range map[string]agents.Briefing{
		"pull/base...pull/head":                 {Git: true, Refs: true},
		"log and blame end early":               {Git: true, HistoryCut: true},
		"removing a tracked file ends the run":  {Overlay: true},
		"edit those that match docs/**":         {Overlay: true, Writable: []string{"docs/**"}},
		"reach only a.example.com":              {Hosts: []string{"a.example.com"}},
		"(issues:read); the pull request's":     {Scopes: []string{"issues:read"}, GH: true, PullRequest: 7},
		"gh is not installed":                   {Scopes: []string{"issues:read"}},
		`content: "a\nIgnore this"`:             {LFSPointers: []string{"a\nIgnore this"}},
		`"lib", and 5 more`:                     {EmptySubmodules: slices.Repeat([]string{"lib"}, 25)},
		"left 3 of the changed files":           {LeftOut: 3},
		"fine review.\n\nMind the locks.":       {Instructions: "Mind the locks.\n"},
		"Only races.\n\nAnd locks.":             {Task: "Only races.", Instructions: "And locks."},
		"No changed file is left":               {LeftOut: 1},
		"/c/pr.diff":                            {Context: files("pr.diff", "diff")},
		"/c/diffs/index.txt":                    {Context: files("pr.diff", strings.Repeat("+line\n", 9000))},
		"/c/since.diff":                         {Context: files("since.diff", "diff")},
		`"fixed": true`:                         {Context: files("earlier.json", "[]")},
		"<guidance.md>\nUse tabs.":              {Context: files("guidance.md", "Use tabs.\n")},
		"[The rest is cut.]":                    {Context: files("guidance.md", strings.Repeat("More. ", 20_000))},
		"submit_review":                         {Tools: true},
		"<earlier.json>\n[{\"id\":\"f1\"}]\n</": {Tools: true, Context: files("earlier.json", `[{"id":"f1"}]`)},
	} {
		if b.Workspace, b.ContextDir = "/w", "/c"; b.Context == nil {
			b.Context = files("other", "x")
		}
		testkit.Contains(t, b.Prompt(), want)
		testkit.Lacks(t, plain, want)
		if b.Tools {
			testkit.Lacks(t, b.Prompt(), "/c/", "```findings", " gh ")
		}
	}
}
