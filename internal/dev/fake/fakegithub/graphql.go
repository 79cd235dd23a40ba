package fakegithub

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"
)

// A resolver is a field that takes arguments.
type resolver func(arguments object) any

// execution is one query. As on GitHub, an unknown field or an unused variable is an error.
type execution struct {
	doc       *ast.QueryDocument
	variables object
	errors    []object
}

func (s *Server) routeGraphQL() {
	s.mux.HandleFunc("POST /api/graphql", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var in struct {
			Query, OperationName string
			Variables            object
		}
		who, ok := s.authorize(w, r, "")
		if !ok || !(call{w, r, who}).decode(&in) {
			return
		}
		e := execution{variables: in.Variables}
		var data any
		doc, err := parser.ParseQuery(&ast.Source{Input: in.Query})
		if e.doc = doc; err != nil || len(doc.Operations) != 1 {
			e.fail("The fake takes one operation")
		} else {
			for _, v := range doc.Operations[0].VariableDefinitions {
				if strings.Count(in.Query, "$"+v.Variable) < 2 {
					e.fail("Variable $%s is declared but not used", v.Variable)
				}
			}
			root := s.graph(who)
			if doc.Operations[0].Operation == ast.Mutation {
				root = s.mutations(who, &e)
			}
			data = e.selectFrom(root, doc.Operations[0].SelectionSet)
		}
		if len(e.errors) > 0 {
			reply(w, http.StatusOK, object{"errors": e.errors})
			return
		}
		reply(w, http.StatusOK, object{"data": data})
	})
}

func (e *execution) fail(format string, args ...any) {
	e.errors = append(e.errors, object{"message": fmt.Sprintf(format, args...)})
}

func (e *execution) selectFrom(value any, set ast.SelectionSet) any {
	if list, ok := value.([]object); ok {
		items := []any{}
		for _, item := range list {
			items = append(items, e.selectFrom(item, set))
		}
		return items
	}
	from, ok := value.(object)
	if !ok {
		return value
	}
	result := object{}
	for _, selection := range set {
		switch s := selection.(type) {
		case *ast.InlineFragment:
			if s.TypeCondition == "" || s.TypeCondition == from["__typename"] {
				maps.Copy(result, e.selectFrom(from, s.SelectionSet).(object))
			}
		case *ast.FragmentSpread:
			maps.Copy(result, e.selectFrom(from, e.doc.Fragments.ForName(s.Name).SelectionSet).(object))
		case *ast.Field:
			field, known := from[s.Name]
			if !known && s.Name != "__typename" {
				e.fail("Field '%s' doesn't exist on type '%v'", s.Name, from["__typename"])
			}
			if resolve, ok := field.(resolver); ok {
				arguments := object{}
				for _, a := range s.Arguments {
					arguments[a.Name], _ = a.Value.Value(e.variables)
				}
				field = resolve(arguments)
			}
			result[cmp.Or(s.Alias, s.Name)] = e.selectFrom(field, s.SelectionSet)
		}
	}
	return result
}

func (s *Server) graph(who Identity) object {
	return object{"__typename": "Query", "viewer": actor(who.Login), "repository": resolver(func(a object) any {
		// Like a personal token, any token here can see a second repository.
		repository := object{"__typename": "Repository", "id": "R_" + Owner, "name": a["name"], "nameWithOwner": fmt.Sprint(a["owner"], "/", a["name"])}
		repository["pullRequest"] = resolver(func(a object) any {
			for _, p := range s.pulls {
				if fmt.Sprint(a["number"]) == fmt.Sprint(p.Number) && who.can("pull_requests:read") {
					pull := p.graph()
					pull["closingIssuesReferences"] = p.closingIssues(who)
					return pull
				}
			}
			return nil
		})
		return repository
	})}
}

func actor(login string) object {
	return object{"__typename": "User", "id": "U_" + login, "databaseId": 1, "login": login, "name": login}
}

func connection(nodes ...object) object {
	return object{"nodes": nodes, "totalCount": len(nodes), "pageInfo": object{"hasNextPage": false, "endCursor": nil}}
}

func (p *Pull) graph() object {
	rest := p.json()
	return object{
		"__typename": "PullRequest", "id": rest["node_id"], "number": p.Number, "url": p.htmlURL(), "title": rest["title"], "body": p.spec.Body, "state": "OPEN",
		"author": actor(p.author()), "createdAt": "2026-01-01T00:00:00Z", "isDraft": false, "maintainerCanModify": false, "mergeable": "MERGEABLE",
		"additions": 1, "deletions": 0, "baseRefName": p.spec.Base, "headRefName": p.branch(), "headRefOid": p.Head, "isCrossRepository": p.spec.Fork,
		"headRepositoryOwner": actor(p.headOwner()), "headRepository": object{"id": "R_" + p.headOwner(), "name": Name, "nameWithOwner": p.headOwner() + "/" + Name},
		"autoMergeRequest": nil, "milestone": nil, "reactionGroups": []object{}, "commits": connection(object{"commit": object{"oid": p.Head}}),
		"reviewThreads": resolver(p.threadGraph), "reviewRequests": connection(), "reviews": connection(), "assignees": connection(), "assignedActors": connection(), "labels": connection(), "comments": connection(),
	}
}
