package github

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

// graphQLError begins as GitHub's own refusal does, by which gh knows to do
// without what was only optional.
func graphQLError(w http.ResponseWriter, status int, message string) {
	if status != http.StatusForbidden {
		restError(w, status, message)
		return
	}
	broker.WriteJSON(w, http.StatusOK, object{"errors": []object{{"type": "FORBIDDEN", "message": "Resource not accessible by integration (" + message + ")"}}})
}

func (g *route) answerGraphQL(x *broker.Exchange) error {
	x.Shape = graphQLError
	request, err := x.ReadJSON(maxDraftBody)
	if err != nil {
		return err
	}
	q, err := parseQuery(request)
	if err != nil {
		return broker.Refuse(http.StatusBadRequest, "%v", err)
	}
	x.Subject = strings.TrimSpace(fmt.Sprint("GraphQL ", q.Operation, " ", q.Name))
	if q.Operation == ast.Mutation {
		return g.draftGraphQL(x, q)
	}
	j := judge{query: q, repository: g.Repository, number: g.PullRequest, scopes: g.Scopes, isPullRequest: func(id string) bool { return g.isPullRequest(x, id) }}
	if err := j.allow(); err != nil {
		return broker.Refuse(http.StatusForbidden, "%v", err)
	}
	body, header := q.encode(), x.Headers(isForwardedHeader)
	if x.MaskOutgoing(body) != body { // masked, it would not be what was judged
		return broker.Refuse(http.StatusForbidden, "the query holds a secret")
	}
	if err := x.Decide(broker.Allowed, "within the scopes"); err != nil {
		return err
	}
	if len(j.removed) > 0 {
		if err := x.Decide(broker.Removed, "beyond the scopes: "+strings.Join(j.removed, ", ")); err != nil {
			return err
		}
	}
	header.Set("Content-Type", "application/json")
	resp, err := x.Send(http.MethodPost, g.graphQL.URL("", ""), header, body, g)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if len(j.linked) > 0 {
		text, err := broker.ReadReply(resp)
		if err != nil {
			return err
		}
		reply, err := jsontree.Parse(text)
		if err != nil {
			return fmt.Errorf("GitHub's reply is %w", err)
		}
		j.dropForeign(reply)
		resp.Body = io.NopCloser(strings.NewReader(reply.Encode()))
	}
	return relay(x, resp, false)
}

// drafted gives, for each mutation that becomes a draft, the field that names its subject.
var drafted = map[string]string{"addComment": "subjectId", "addPullRequestReview": "pullRequestId", "addPullRequestReviewThread": "pullRequestId"}

func (g *route) draftGraphQL(x *broker.Exchange, q *query) error {
	var fields []*ast.Field
	for _, selection := range q.SelectionSet {
		f, ok := selection.(*ast.Field)
		if !ok || drafted[f.Name] == "" || len(fields) == broker.MaxDrafts || !g.isPullRequest(x, q.argument(f, "input").Get(drafted[f.Name]).Str()) {
			return errNoWrites()
		}
		fields = append(fields, f)
	}
	data := object{}
	for _, f := range fields {
		id, err := g.keep(x, q.argument(f, "input"), 0)
		if err != nil {
			return err
		}
		data[cmp.Or(f.Alias, f.Name)] = makeUp(f.SelectionSet, object{"id": fmt.Sprint("draft_", id), "databaseId": id, "url": g.draftURL(id), "state": "COMMENTED"})
	}
	broker.WriteJSON(x.W, http.StatusOK, object{"data": data})
	return nil
}

// makeUp answers a selection with values, and with null where it has none.
func makeUp(set ast.SelectionSet, values object) object {
	answer := object{}
	for _, selection := range set {
		if f, ok := selection.(*ast.Field); ok && len(f.SelectionSet) > 0 {
			answer[cmp.Or(f.Alias, f.Name)] = makeUp(f.SelectionSet, values)
		} else if ok {
			answer[cmp.Or(f.Alias, f.Name)] = values[f.Name]
		}
	}
	return answer
}
