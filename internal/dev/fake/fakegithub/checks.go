package fakegithub

import (
	"net/http"
	"slices"
)

// CheckRun is a check run as it was posted.
type CheckRun struct {
	Name, Status, Conclusion string
	Commit                   string `json:"head_sha"`
	DetailsURL               string `json:"details_url"`
	Output                   struct{ Title, Summary string }
}

// CheckRuns returns the check runs that were posted, oldest first.
func (s *Server) CheckRuns() []CheckRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.checkRuns)
}

func (s *Server) routeCheckRuns() {
	s.route("POST /repo/check-runs", "checks:write", func(c call) {
		var run CheckRun
		if !c.decode(&run) {
			return
		}
		_, err := s.git("cat-file", "commit", "--end-of-options", run.Commit)
		switch {
		case !isBot(c.who.Login):
			fail(c.w, http.StatusForbidden, "You must authenticate via a GitHub App.")
		case err != nil:
			fail(c.w, http.StatusUnprocessableEntity, "No commit found for SHA")
		case run.Name == "" || run.Output.Title == "" || bodyProblem(run.Output.Summary) != "" || (run.Status == "completed") != (run.Conclusion != ""):
			fail(c.w, http.StatusUnprocessableEntity, "Invalid request.")
		default:
			s.checkRuns = append(s.checkRuns, run)
			reply(c.w, http.StatusCreated, object{"id": s.newID(), "name": run.Name})
		}
	})
}
