package github

import (
	"slices"
	"strings"
	"testing"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/scopes"
)

// FuzzGraphQLJudge reads what would be forwarded once more, in a simpler way.
func FuzzGraphQLJudge(f *testing.F) {
	for _, query := range []string{
		`{ a: repository(owner: "octo", name: "demo") { name } b: repository(owner: "octo", name: "other") { name } }`,
		`{ ...F } fragment F on Query { ... { repository(owner: "octo", name: "demo", name: "other") { issue(number: 1) { body } } } }`,
		`query($other: String = "demo") { repository(owner: "octo", name: $other) { owner { repository(name: "other") { name: tempCloneToken } } } }`,
		`query($o: String) { repository(owner: $o, name: """demo""") { ...A } } fragment A on R { name ...A }`,
	} {
		f.Add(query, `{"o":"octo","other":"x"}`)
	}
	f.Fuzz(func(t *testing.T, text, variables string) {
		parse := func(body string) *query {
			request, _ := jsontree.Parse(body)
			q, _ := parseQuery(request)
			return q
		}
		q := parse(`{"query":` + jsontree.Quote(text) + `,"variables":` + jsontree.Quote(variables) + `}`)
		if q == nil || (&judge{query: q, repository: "octo/demo", scopes: scopes.Set{scopes.Contents: scopes.Read, scopes.PullRequests: scopes.Read}, isPullRequest: func(string) bool { return false }}).allow() != nil {
			return
		}
		if q = parse(q.encode()); q == nil {
			return // and GitHub would not take it either
		}
		visited := map[string]bool{}
		var walk func(ast.SelectionSet)
		walk = func(set ast.SelectionSet) {
			for _, selection := range set {
				switch s := selection.(type) {
				case *ast.InlineFragment:
					walk(s.SelectionSet)
				case *ast.FragmentSpread:
					if !visited[s.Name] {
						visited[s.Name] = true
						walk(q.fragments.ForName(s.Name).SelectionSet)
					}
				case *ast.Field:
					named := strings.ToLower(q.argument(s, "owner").Str() + "/" + q.argument(s, "name").Str())
					if (s.Name == "repository" && named != "octo/demo") || slices.Contains(strings.Fields("repositories search issue issues tempCloneToken forks"), s.Name) {
						t.Fatalf("%q would reach %s", text, s.Name)
					}
					walk(s.SelectionSet)
				}
			}
		}
		if walk(q.SelectionSet); q.Operation != ast.Query {
			t.Fatalf("%q is no query", text)
		}
	})
}

func TestEveryEdgeLeadsToAKind(t *testing.T) {
	for kind, fields := range edges() {
		for name, e := range fields {
			if e.to != "" && edges()[e.to] == nil {
				t.Errorf("%s.%s leads to the unknown %s", kind, name, e.to)
			}
		}
	}
}
