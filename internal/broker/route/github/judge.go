package github

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/scopes"
)

const maxQueryTokens = 10_000

// A query is one GraphQL operation, with its fragments and variables.
type query struct {
	*ast.OperationDefinition
	fragments ast.FragmentDefinitionList
	variables map[string]*jsontree.Node
}

func parseQuery(request *jsontree.Node) (*query, error) {
	doc, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: request.Get("query").Str()}, maxQueryTokens)
	if err != nil {
		return nil, fmt.Errorf("the query does not parse: %w", err)
	}
	q := &query{OperationDefinition: doc.Operations.ForName(request.Get("operationName").Str()), fragments: doc.Fragments, variables: map[string]*jsontree.Node{}}
	if q.OperationDefinition == nil {
		return nil, errors.New("operationName must name one of the query's operations")
	}
	// GitHub might take another of two that have one name than we do.
	names := map[string]bool{}
	for _, f := range q.fragments {
		names[f.Name] = true
	}
	for _, v := range q.VariableDefinitions {
		names["$"+v.Variable] = true
	}
	if len(names) != len(q.fragments)+len(q.VariableDefinitions) {
		return nil, errors.New("a fragment or variable is defined twice")
	}
	variables := request.Get("variables")
	if variables.IsString() {
		variables, _ = jsontree.Parse(variables.Str())
	}
	if variables.IsObject() {
		for _, item := range variables.Items {
			q.variables[item.Name()] = item
		}
	}
	return q, nil
}

// encode returns a request that holds only what was judged.
func (q *query) encode() string {
	var text strings.Builder
	formatter.NewFormatter(&text, formatter.WithIndent("")).FormatQueryDocument(
		&ast.QueryDocument{Operations: ast.OperationList{q.OperationDefinition}, Fragments: q.fragments})
	var variables []string
	for _, v := range q.VariableDefinitions {
		if value := q.variables[v.Variable]; value != nil {
			variables = append(variables, jsontree.Quote(v.Variable)+":"+value.Raw)
		}
	}
	return `{"query":` + jsontree.Quote(text.String()) + `,"variables":{` + strings.Join(variables, ",") + "}}"
}

// json returns a value as JSON, with the variables in it filled in.
func (q *query) json(v *ast.Value) string {
	var parts []string
	switch v.Kind {
	case ast.Variable:
		if value := q.variables[v.Raw]; value != nil {
			return value.Raw
		}
		if d := q.VariableDefinitions.ForName(v.Raw); d != nil && d.DefaultValue != nil && d.DefaultValue.Kind != ast.Variable && len(d.DefaultValue.Children) == 0 {
			return q.json(d.DefaultValue)
		}
		return "null"
	case ast.StringValue, ast.BlockValue, ast.EnumValue:
		return jsontree.Quote(v.Raw)
	case ast.ListValue, ast.ObjectValue:
		size := 0
		for _, child := range v.Children {
			part := q.json(child.Value)
			if v.Kind == ast.ObjectValue {
				part = jsontree.Quote(child.Name) + ":" + part
			}
			// A variable may be named many times.
			if parts, size = append(parts, part), size+len(part); size > maxDraftBody {
				return "null"
			}
		}
		if v.Kind == ast.ListValue {
			return "[" + strings.Join(parts, ",") + "]"
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return v.Raw
}

// argument returns the value of a field's argument, or nil unless it has exactly one.
func (q *query) argument(field *ast.Field, name string) (value *jsontree.Node) {
	count := 0
	for _, a := range field.Arguments {
		if a.Name == name {
			if count++; count > 1 {
				return nil
			}
			value, _ = jsontree.Parse(q.json(a.Value))
		}
	}
	return value
}

// A judge decides on one query.
type judge struct {
	*query
	repository    string
	number        int // of the pull request under review
	scopes        scopes.Set
	isPullRequest func(nodeID string) bool

	judged    map[[2]string]bool // each fragment with the kinds that it was spread on
	removed   []string
	linked    []*ast.Field // each is made to tell its repository, under homeAlias
	homeAlias string
}

func (j *judge) allow() error {
	if j.Operation != ast.Query {
		return errors.New("only queries are forwarded")
	}
	if len(j.scopes.Strings()) == 0 {
		return errNoScope
	}
	j.judged = map[[2]string]bool{}
	j.homeAlias = "home" + rand.Text() // no query can have taken it
	err := j.selections(j.SelectionSet, "Query")
	for _, f := range j.linked {
		name := &ast.Field{Alias: "nameWithOwner", Name: "nameWithOwner"}
		f.SelectionSet = append(f.SelectionSet, &ast.Field{Alias: j.homeAlias, Name: "repository", SelectionSet: ast.SelectionSet{name}})
	}
	return err
}

func (j *judge) selections(set ast.SelectionSet, kind string) error {
	for _, selection := range set {
		var err error
		switch s := selection.(type) {
		case *ast.Field:
			err = j.field(s, kind)
		case *ast.InlineFragment:
			err = j.selections(s.SelectionSet, kind)
		case *ast.FragmentSpread:
			fragment := j.fragments.ForName(s.Name)
			if key := [2]string{s.Name, kind}; fragment == nil {
				err = fmt.Errorf("there is no fragment %s", s.Name)
			} else if !j.judged[key] {
				j.judged[key] = true
				err = j.selections(fragment.SelectionSet, kind)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *judge) field(f *ast.Field, kind string) error {
	e, known := edges()[kind][f.Name]
	switch {
	case f.Name == "__typename" && len(f.SelectionSet) == 0:
		return nil
	case dispensable[kind+"."+f.Name] && (!known || !j.scopes.Allows(e.permission, scopes.Read)):
		j.removed, *f = append(j.removed, f.Name), ast.Field{Alias: "__typename", Name: "__typename"}
		return nil
	case !known || (e.to == "" && len(f.SelectionSet) > 0):
		return fmt.Errorf("the field %s of %s is not among those that an agent may read", f.Name, kind)
	case e.permission != "" && !j.scopes.Allows(e.permission, scopes.Read):
		return fmt.Errorf("the field %s needs the scope %s:read", f.Name, e.permission)
	case kind == "Query" && f.Name == "repository" && !j.isRepository(f):
		return scopes.ErrOtherRepository
	case kind == "Query" && f.Name == "node" && !j.isPullRequest(j.argument(f, "id").Str()):
		return errors.New("node can look up only the pull request under review")
	case kind == "Repository" && f.Name == "pullRequest" && j.isNumber(j.argument(f, "number")):
		e.to = "UnderReview"
	}
	if e.to == "Linked" {
		j.linked = append(j.linked, f)
	}
	return j.selections(f.SelectionSet, e.to)
}

// dropForeign takes the Linked issues of other repositories out of a reply,
// and the field that told of it out of the rest. It reports whether n is one.
func (j *judge) dropForeign(n *jsontree.Node) bool {
	home := n.Get(j.homeAlias)
	n.Remove(func(item *jsontree.Node) bool {
		if item == home {
			return true
		}
		foreign := j.dropForeign(item)
		if foreign {
			item.Raw, item.Items = "null", nil
		}
		return foreign && n.IsArray()
	})
	return home != nil && !strings.EqualFold(home.Get("nameWithOwner").Str(), j.repository)
}

func (j *judge) isNumber(n *jsontree.Node) bool { return n != nil && n.Raw == strconv.Itoa(j.number) }

func (j *judge) isRepository(f *ast.Field) bool {
	// Equal lengths rule out the other letters that fold to k and s.
	same := func(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }
	owner, name, _ := strings.Cut(j.repository, "/")
	return same(j.argument(f, "owner").Str(), owner) && same(j.argument(f, "name").Str(), name)
}
