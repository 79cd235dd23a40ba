package fakegithub

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// Event is what starts a workflow run. It shows the pull request as it was
// when the event was made.
type Event struct {
	Name     string
	Payload  []byte
	Actor    string
	Ref, SHA string // GITHUB_REF and GITHUB_SHA
}

// Event returns the named event, caused by the pull request's author: opening
// or pushing to it, commenting "/review", or a workflow that ran on it.
func (p *Pull) Event(name string) Event {
	p.s.t.Helper()
	return p.EventBy(name, "", p.author())
}

// EventBy is Event with a chosen action (empty: the usual one) and sender. The
// action "labeled" tells of the newest label; an issue_comment adds its comment.
func (p *Pull) EventBy(name, action, sender string) Event {
	p.s.t.Helper()
	return p.event(name, action, sender, "/review")
}

// Commented returns the event of a new comment.
func (p *Pull) Commented(sender, body string) Event {
	p.s.t.Helper()
	return p.event("issue_comment", "", sender, body)
}

func (p *Pull) event(name, action, sender, comment string) Event {
	s := p.s
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	event := Event{Name: name, Actor: sender, Ref: "refs/heads/main", SHA: testkit.Git(s.t, s.bare, "rev-parse", "main")}
	payload := object{"repository": s.repoJSON(Owner), "sender": userJSON(sender)}
	switch name {
	case "pull_request", "pull_request_target":
		if len(p.pushes) > 1 {
			action = cmp.Or(action, "synchronize")
		}
		payload["action"], payload["number"], payload["pull_request"] = cmp.Or(action, "opened"), p.Number, p.json()
		if action == "labeled" {
			payload["label"] = object{"name": p.labels[len(p.labels)-1]}
		}
		if name == "pull_request" {
			event.Ref, event.SHA = fmt.Sprintf("refs/pull/%d/merge", p.Number), p.Merge
		}
	case "issue_comment":
		payload["action"], payload["issue"] = cmp.Or(action, "created"), p.issueJSON()
		payload["comment"] = s.commentJSON(p.addComment(sender, comment))
	case "merge_group":
		event.Ref, event.SHA = fmt.Sprintf("refs/heads/gh-readonly-queue/%s/pr-%d-%s", p.spec.Base, p.Number, p.Base), p.Merge
		payload["action"], payload["merge_group"] = "checks_requested", object{
			"head_ref": event.Ref, "head_sha": p.Merge, "base_ref": "refs/heads/" + p.spec.Base, "base_sha": p.Base,
			"head_commit": object{"id": p.Merge, "message": fmt.Sprintf("Merge pull request #%d\n\n%s", p.Number, p.spec.Title)},
		}
	case "workflow_run":
		pulls := []object{}
		if !p.spec.Fork {
			pulls = append(pulls, object{"number": p.Number, "head": p.json()["head"], "base": p.json()["base"]})
		}
		payload["action"] = cmp.Or(action, "completed")
		payload["workflow_run"] = object{
			"event": "pull_request", "conclusion": "success", "created_at": s.tick(), "pull_requests": pulls,
			"head_sha": p.Head, "head_branch": p.branch(), "head_repository": s.repoJSON(p.headOwner()),
			"actor": userJSON(sender), "triggering_actor": userJSON(sender),
		}
	}
	var err error
	if event.Payload, err = json.Marshal(payload); err != nil {
		s.t.Fatal(err)
	}
	return event
}

// Step is the world of one step on a runner.
type Step struct {
	// Env holds the runner's variables and GITHUB_TOKEN. A variable appended
	// to it overrides an earlier one.
	Env                     []string
	OutputFile, SummaryFile string
}

// Step writes the event and empty command files into a new RUNNER_TEMP.
func (s *Server) Step(event Event) Step {
	s.t.Helper()
	temp := s.t.TempDir()
	files := map[string]string{"_github_workflow/event.json": string(event.Payload)}
	env := []string{
		"CI=true", "GITHUB_ACTIONS=true", "RUNNER_TEMP=" + temp, "RUNNER_OS=Linux", "GITHUB_TOKEN=" + s.Token,
		"GITHUB_SERVER_URL=" + s.URL, "GITHUB_API_URL=" + s.APIURL, "GITHUB_GRAPHQL_URL=" + s.GraphQLURL,
		"GITHUB_REPOSITORY=" + Repository, "GITHUB_REPOSITORY_OWNER=" + Owner, "GITHUB_REPOSITORY_ID=" + strconv.Itoa(RepositoryID),
		"GITHUB_EVENT_NAME=" + event.Name, "GITHUB_EVENT_PATH=" + filepath.Join(temp, "_github_workflow", "event.json"),
		"GITHUB_ACTOR=" + event.Actor, "GITHUB_REF=" + event.Ref, "GITHUB_SHA=" + event.SHA,
		"GITHUB_WORKFLOW=Review", "GITHUB_JOB=review", "GITHUB_ACTION=__run", "GITHUB_RUN_ID=1001", "GITHUB_RUN_ATTEMPT=1",
	}
	commandFile := func(name string) string { return filepath.Join(temp, "_runner_file_commands", name) }
	for _, name := range []string{"OUTPUT", "STEP_SUMMARY", "ENV", "PATH"} {
		files["_runner_file_commands/"+name] = ""
		env = append(env, "GITHUB_"+name+"="+commandFile(name))
	}
	testkit.WriteFiles(s.t, temp, files)
	return Step{Env: env[:len(env):len(env)], OutputFile: commandFile("OUTPUT"), SummaryFile: commandFile("STEP_SUMMARY")}
}

// Env returns the environment of a new Step.
func (s *Server) Env(event Event) []string {
	s.t.Helper()
	return s.Step(event).Env
}

// WithChange starts a server with one pull request: a commit that writes the
// files changed, on top of a main that holds base. The repository that it also
// returns has the head checked out, on the branch "change".
func WithChange(t testing.TB, spec PullSpec, base, changed map[string]string) (hub *Server, pull *Pull, repo string) {
	t.Helper()
	repo = testkit.Repo(t, base)
	testkit.Git(t, repo, "checkout", "-q", "-b", "change")
	testkit.Commit(t, repo, changed)
	hub = New(t, repo)
	return hub, hub.OpenPull(spec), repo
}
