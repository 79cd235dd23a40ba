package github

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

// checks are the check runs and commit statuses that the agent tried to post.
// Each becomes a draft, so its verdict is quoted and can satisfy no branch rule.
type checks struct {
	sync.Mutex
	runs     map[int]check  // by the id of its draft
	statuses map[string]int // the id of each context's draft
}

type check struct{ name, commit, conclusion, title, summary, text string }

// body is empty for a check that has said nothing yet.
func (c check) body() string {
	said := slices.DeleteFunc([]string{c.title, c.summary, c.text}, func(part string) bool { return part == "" })
	if c.conclusion == "" && len(said) == 0 {
		return ""
	}
	heading := strings.TrimSuffix("**"+strings.Join(strings.Fields(c.name), " ")+"**: "+c.conclusion, ": ")
	return strings.Join(append([]string{heading}, said...), "\n\n")
}

// isCheck reports whether a write to path concerns a check run or a status.
func isCheck(path string) bool { return broker.HasAnyPrefix(path+"/", "/check-runs/", "/statuses/") }

func (g *route) draftCheck(x *broker.Exchange, path string) error {
	input, err := x.ReadJSON(maxDraftBody)
	if err != nil {
		return err
	}
	g.checks.Lock()
	defer g.checks.Unlock()
	request := x.R.Method + " " + path
	if commit, ok := strings.CutPrefix(request, "POST /statuses/"); ok && g.isUnderReview(commit) {
		return g.draftStatus(x, input)
	}
	if commit := input.Get("head_sha").Str(); request == "POST /check-runs" && g.isUnderReview(commit) {
		return g.draftCheckRun(x, input, 0, check{commit: commit})
	}
	for id, run := range g.checks.runs {
		if request == fmt.Sprint("PATCH /check-runs/", id) {
			return g.draftCheckRun(x, input, id, run)
		}
	}
	return errNoWrites()
}

func (g *route) isUnderReview(commit string) bool {
	return commit != "" && slices.Contains(g.Commits, strings.ToLower(commit))
}

// draftCheckRun adds a check run or, with an id, updates it. As on GitHub, an
// update replaces the texts and adds to the annotations.
func (g *route) draftCheckRun(x *broker.Exchange, input *jsontree.Node, id int, run check) error {
	run.name, run.conclusion = cmp.Or(input.Get("name").Str(), run.name), cmp.Or(input.Get("conclusion").Str(), run.conclusion)
	if strings.TrimSpace(run.name) == "" {
		return broker.Refuse(http.StatusUnprocessableEntity, "a check run needs a name")
	}
	output := input.Get("output")
	if output.IsSet() {
		run.title, run.summary, run.text = output.Get("title").Str(), output.Get("summary").Str(), output.Get("text").Str()
	}
	draft := broker.Draft{Body: run.body()}
	for _, annotation := range output.Get("annotations").List() {
		draft.Findings = append(draft.Findings, finding(annotation))
	}
	status := http.StatusOK
	if id == 0 {
		status = http.StatusCreated
	}
	id, err := x.KeepDraft(draft, len(input.Raw), id)
	if err != nil {
		return err
	}
	g.checks.runs[id] = run
	reply := object{
		"id": id, "node_id": fmt.Sprint("draft_", id), "name": run.name, "head_sha": run.commit, "html_url": g.draftURL(id),
		"status": cmp.Or(input.Get("status").Str(), "queued"), "conclusion": nil, "output": object{"title": run.title, "summary": run.summary},
	}
	if run.conclusion != "" {
		reply["status"], reply["conclusion"] = "completed", run.conclusion
	}
	broker.WriteJSON(x.W, status, reply)
	return nil
}

func finding(annotation *jsontree.Node) broker.DraftFinding {
	body := annotation.Get("message").Str()
	if title := strings.Fields(annotation.Get("title").Str()); len(title) > 0 {
		body = "**" + strings.Join(title, " ") + "**\n\n" + body
	}
	return broker.DraftFinding{
		Path: annotation.Get("path").Str(), StartLine: int(annotation.Get("start_line").Count()), Line: int(annotation.Get("end_line").Count()), Body: body,
		Severity: map[string]string{"failure": "high", "warning": "medium", "notice": "low"}[annotation.Get("annotation_level").Str()],
	}
}

// draftStatus keeps the last status of each context.
func (g *route) draftStatus(x *broker.Exchange, input *jsontree.Node) error {
	state, context := input.Get("state").Str(), cmp.Or(input.Get("context").Str(), "default")
	if !slices.Contains([]string{"error", "failure", "pending", "success"}, state) {
		return broker.Refuse(http.StatusUnprocessableEntity, "a status's state is error, failure, pending or success")
	}
	description := input.Get("description").Str()
	var draft broker.Draft
	if state != "pending" {
		draft.Body = check{name: context, conclusion: state, summary: description}.body()
	}
	key := strings.ToLower(context)
	id, err := x.KeepDraft(draft, len(input.Raw), g.checks.statuses[key])
	if err != nil {
		return err
	}
	g.checks.statuses[key] = id
	now := time.Now().UTC().Format(time.RFC3339)
	broker.WriteJSON(x.W, http.StatusCreated, object{
		"id": id, "node_id": fmt.Sprint("draft_", id), "state": state, "context": context, "description": description, "created_at": now, "updated_at": now,
	})
	return nil
}
