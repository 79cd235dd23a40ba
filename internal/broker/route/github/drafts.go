package github

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

const maxDraftBody = 1 << 20

// keep adds the draft in input, or with an id replaces that draft's text.
// REST and GraphQL name the fields alike, but for case and underscores.
func (g *route) keep(x *broker.Exchange, input *jsontree.Node, id int) (int, error) {
	draft := broker.Draft{Body: input.Get("body").Str()}
	remarks := slices.Concat(input.Get("comments").List(), input.Get("threads").List())
	if input.Get("path") != nil {
		draft.Body, remarks = "", []*jsontree.Node{input}
	}
	for _, n := range remarks {
		f := broker.DraftFinding{
			Path: n.Get("path").Str(), Line: int(n.Get("line").Count()), StartLine: int(n.Get("start_line").Count()), Side: n.Get("side").Str(), Body: n.Get("body").Str(),
		}
		if position := n.Get("position"); f.Line == 0 && position.IsSet() && g.Locate != nil {
			f.Line, f.Side = g.Locate(f.Path, int(position.Count()))
		}
		if old := int(n.Get("old_position").Count()); old > 0 { // Gitea has a field for each side
			f.Line, f.Side = old, "LEFT"
		} else if f.Line == 0 {
			f.Line = int(n.Get("new_position").Count())
		}
		draft.Findings = append(draft.Findings, f)
	}
	return x.KeepDraft(draft, len(input.Raw), id)
}

// withdraw empties a draft, such as a note that a review is under way.
func withdraw(x *broker.Exchange, id int) error {
	if _, err := x.KeepDraft(broker.Draft{}, 0, id); err != nil {
		return err
	}
	x.W.WriteHeader(http.StatusNoContent)
	return nil
}

func errNoWrites() error {
	return broker.Refuse(http.StatusForbidden, "the agent cannot write to GitHub; only comments, reviews, check runs and statuses on the pull request under review are taken, and published after the run").
		Raising(broker.RefusedWriteAlert)
}

// draftURL is the address that a draft is said to have.
func (g *route) draftURL(id int) string {
	return fmt.Sprintf("https://%s/%s/pull/%d#draft-%d", ghAlias, g.Repository, g.PullRequest, id)
}

func (g *route) draftREST(x *broker.Exchange, unsafePath string) error {
	path, err := g.target(x, unsafePath).Resolve(unsafePath)
	if err == nil && isCheck(path) {
		return g.draftCheck(x, path)
	} else if err != nil || g.PullRequest == 0 {
		return errNoWrites()
	}
	var deleted int
	if _, err := fmt.Sscanf(x.R.Method+" "+path, "DELETE /issues/comments/%d", &deleted); err == nil && deleted != 0 {
		return withdraw(x, deleted)
	}
	pull, status, edited := fmt.Sprint("/pulls/", g.PullRequest), http.StatusOK, 0
	switch request := x.R.Method + " " + path; {
	case request == fmt.Sprintf("POST /issues/%d/comments", g.PullRequest), request == "POST "+pull+"/comments":
		status = http.StatusCreated
	case request == "POST "+pull+"/reviews", strings.HasPrefix(request, "POST "+pull+"/reviews/") && strings.HasSuffix(path, "/events"):
	default:
		if _, err := fmt.Sscanf(request, "PATCH /issues/comments/%d", &edited); err != nil || edited == 0 {
			return errNoWrites()
		}
	}
	input, err := x.ReadJSON(maxDraftBody)
	if err != nil {
		return err
	}
	if !strings.Contains(path, "/reviews") && strings.TrimSpace(input.Get("body").Str()) == "" {
		return broker.Refuse(http.StatusUnprocessableEntity, "a comment needs a body")
	}
	id, err := g.keep(x, input, edited)
	if err != nil {
		return err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	broker.WriteJSON(x.W, status, object{
		"id": id, "node_id": fmt.Sprint("draft_", id), "body": input.Get("body").Str(), "html_url": g.draftURL(id), "state": "COMMENTED",
		"user": object{"login": "fumehood[bot]", "type": "Bot"}, "created_at": now, "updated_at": now, "submitted_at": now,
	})
	return nil
}
