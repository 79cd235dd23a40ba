package broker

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	maxDrafts    = 200
	maxDraftBody = 1 << 20
	maxDraftsSum = 4 << 20
	firstDraftID = 1000
)

// Draft is a comment or review that the agent tried to post. A review's verdict
// is dropped, so that an approval becomes a comment.
type Draft struct {
	Body     string
	Findings []DraftFinding
}

// DraftFinding is a comment on lines of a file.
type DraftFinding struct {
	Path            string
	Line, StartLine int
	Side            string
	Body            string
}

type drafts struct {
	mu   sync.Mutex
	list []Draft
	size int
}

func (d *drafts) all() []Draft {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.list)
}

// keep adds the draft in input, or with an id replaces that draft's text.
// REST and GraphQL name the fields alike, but for case and underscores.
func (d *drafts) keep(x *exchange, input *node, id int) (int, error) {
	draft := Draft{Body: input.get("body").str()}
	remarks := slices.Concat(input.get("comments").list(), input.get("threads").list())
	if input.get("path") != nil {
		draft.Body, remarks = "", []*node{input}
	}
	for _, n := range remarks {
		draft.Findings = append(draft.Findings, DraftFinding{
			Path: n.get("path").str(), Line: int(n.get("line").count()), StartLine: int(n.get("start_line").count()), Side: n.get("side").str(), Body: n.get("body").str(),
		})
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if id != 0 && (id < firstDraftID || id >= firstDraftID+len(d.list)) {
		return 0, errNoWrites()
	}
	if d.size += len(input.raw); len(d.list) == maxDrafts || d.size > maxDraftsSum {
		return 0, refuse(http.StatusForbidden, "at most %d comments of %d MiB together are kept", maxDrafts, maxDraftsSum>>20)
	}
	if err := x.decide(Drafted, "kept for the outbox"); err != nil {
		return 0, err
	}
	if id != 0 {
		d.list[id-firstDraftID].Body = draft.Body
		return id, nil
	}
	d.list = append(d.list, draft)
	return firstDraftID + len(d.list) - 1, nil
}

func errNoWrites() error {
	return refuse(http.StatusForbidden, "the agent cannot write to GitHub; only comments and reviews on the pull request under review are taken, and published after the run").
		raising(RefusedWriteAlert)
}

// draftURL is the address that a draft is said to have.
func (g *githubAPI) draftURL(id int) string {
	return fmt.Sprintf("https://%s/%s/pull/%d#draft-%d", ghAlias, g.Repository, g.PullRequest, id)
}

func (g *githubAPI) draftREST(x *exchange, unsafePath string) error {
	path, err := g.target(x, unsafePath).Resolve(unsafePath)
	if err != nil || g.PullRequest == 0 {
		return errNoWrites()
	}
	pull, status, edited := fmt.Sprint("/pulls/", g.PullRequest), http.StatusOK, 0
	switch request := x.r.Method + " " + path; {
	case request == fmt.Sprintf("POST /issues/%d/comments", g.PullRequest), request == "POST "+pull+"/comments":
		status = http.StatusCreated
	case request == "POST "+pull+"/reviews", strings.HasPrefix(request, "POST "+pull+"/reviews/") && strings.HasSuffix(path, "/events"):
	default:
		if _, err := fmt.Sscanf(request, "PATCH /issues/comments/%d", &edited); err != nil || edited == 0 {
			return errNoWrites()
		}
	}
	input, err := x.readJSON(maxDraftBody)
	if err != nil {
		return err
	}
	if !strings.Contains(path, "/reviews") && strings.TrimSpace(input.get("body").str()) == "" {
		return refuse(http.StatusUnprocessableEntity, "a comment needs a body")
	}
	id, err := g.drafts.keep(x, input, edited)
	if err != nil {
		return err
	}
	now := time.Now().UTC().Format(time.RFC3339)
	writeJSON(x.w, status, object{
		"id": id, "node_id": fmt.Sprint("draft_", id), "body": input.get("body").str(), "html_url": g.draftURL(id), "state": "COMMENTED",
		"user": object{"login": "fumehood[bot]", "type": "Bot"}, "created_at": now, "updated_at": now, "submitted_at": now,
	})
	return nil
}

func (x *exchange) readJSON(limit int64) (*node, error) {
	body, err := x.readBody(limit)
	if err != nil {
		return nil, err
	}
	root, err := parseJSON(body)
	if err != nil || !root.isObject() {
		return nil, refuse(http.StatusBadRequest, "the request's body must be a JSON object")
	}
	return root, nil
}
