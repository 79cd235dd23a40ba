package fakegithub

import (
	"cmp"
	"net/http"
	"slices"
)

// Issue is an issue that a pull request closes.
type Issue struct {
	Repository  string // default: the server's
	Number      int
	Title, Body string
	Comments    []Comment
}

// Closes links the pull request to an issue.
func (p *Pull) Closes(issue Issue) {
	p.s.mu.Lock()
	defer p.s.mu.Unlock()
	p.issues = append(p.issues, issue)
}

// closingIssues is empty to a token that may not read issues.
func (p *Pull) closingIssues(who Identity) object {
	var nodes []object
	for _, issue := range p.issues {
		var comments []object
		for _, c := range issue.Comments {
			comments = append(comments, object{"body": c.Body, "author": actor(c.Author)})
		}
		if who.can("issues:read") {
			nodes = append(nodes, object{
				"number": issue.Number, "title": issue.Title, "body": issue.Body, "state": "OPEN", "author": actor(p.author()),
				"repository": object{"nameWithOwner": cmp.Or(issue.Repository, Repository)}, "comments": connection(comments...),
			})
		}
	}
	return connection(nodes...)
}

// AddCheckRun posts a check run, as another workflow would.
func (s *Server) AddCheckRun(run CheckRun) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checkRuns = append(s.checkRuns, run)
}

// AddStatus posts a commit status.
func (s *Server) AddStatus(commit, context, state string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses = append(s.statuses, object{"sha": commit, "context": context, "state": state, "description": nil})
}

func (s *Server) routeRelated() {
	s.route("GET /repo/commits/{ref}/check-runs", "checks:read", func(c call) {
		runs := []object{}
		for _, run := range s.checkRuns {
			if run.Commit == c.r.PathValue("ref") {
				runs = append(runs, object{"name": run.Name, "status": run.Status, "conclusion": run.Conclusion, "output": object{"title": run.Output.Title, "summary": run.Output.Summary}})
			}
		}
		reply(c.w, http.StatusOK, object{"total_count": len(runs), "check_runs": runs})
	})
	s.route("GET /repo/commits/{ref}/status", "statuses:read", func(c call) {
		statuses := slices.DeleteFunc(slices.Clone(s.statuses), func(status object) bool { return status["sha"] != c.r.PathValue("ref") })
		reply(c.w, http.StatusOK, object{"total_count": len(statuses), "statuses": append([]object{}, statuses...)})
	})
	s.route("POST /repo/issues/comments/{id}/reactions", "pull_requests:write", func(c call) {
		var in struct{ Content string }
		switch p, i := s.findComment(c); {
		case p == nil || !c.decode(&in):
		case !slices.Contains([]string{"+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"}, in.Content):
			fail(c.w, http.StatusUnprocessableEntity, "Validation Failed")
		default:
			p.comments[i].Reaction = in.Content
			reply(c.w, http.StatusCreated, object{"id": s.newID(), "content": in.Content})
		}
	})
}
