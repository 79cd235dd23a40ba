package session

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/internal/job/subject"
	"github.com/fumehood/fumehood/runner"
)

// runnerVariables are the runner's own that CI libraries read, beyond those of steps.
var runnerVariables = []string{
	"GITHUB_ACTOR_ID", "GITHUB_REPOSITORY_ID", "GITHUB_REPOSITORY_OWNER_ID", "GITHUB_TRIGGERING_ACTOR", "GITHUB_WORKFLOW_REF", "GITHUB_WORKFLOW_SHA",
}

// ciEnvironment returns what makes a reviewer that was written for GitHub
// Actions find its event. With a pull request, it does so off a runner too.
func (s *session) ciEnvironment(paths runner.Paths) map[string]string {
	env := map[string]string{}
	if paths.Context == "" || paths.Workspace == "" { // a typed tool or a proof is no reviewer
		return env
	}
	if _, err := os.Stat(filepath.Join(s.subject.ContextDir, subject.EventName)); err != nil {
		return env
	}
	env["GITHUB_EVENT_PATH"] = path.Join(paths.Context, subject.EventName)
	if s.task.Agent != nil { // some agents act differently on a runner, and none needs the rest
		return env
	}
	if pull := s.subject.Pull; pull != nil {
		owner, _, _ := strings.Cut(pull.Repository, "/")
		for name, value := range map[string]string{
			"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_WORKFLOW": "fumehood", "GITHUB_EVENT_NAME": "pull_request", "GITHUB_ACTOR": pull.Author,
			"GITHUB_SHA": pull.Head.SHA, "GITHUB_REF": fmt.Sprintf("refs/pull/%d/head", pull.Number), "GITHUB_HEAD_REF": pull.Head.Ref, "GITHUB_BASE_REF": pull.Base.Ref,
			"GITHUB_REPOSITORY_OWNER": owner, "GITHUB_SERVER_URL": s.plan.Forge.Runner.ServerURL,
		} {
			env[name] = value
		}
	}
	for _, names := range [][]string{harmlessInSteps, runnerVariables} {
		for _, name := range names {
			if value := cmp.Or(os.Getenv(name), env[name]); value != "" {
				env[name] = value
			}
		}
	}
	env["GITHUB_WORKSPACE"], env["RUNNER_TEMP"] = paths.Workspace, paths.Temp
	for _, f := range StepFiles { // a program that finds a runner expects these; a wrapped step gets real ones
		env[string(f)] = os.DevNull
	}
	// Nobody asked for these, so one that holds a secret does not stop the run.
	maps.DeleteFunc(env, func(name, value string) bool { return s.plan.Secrets.RefuseText(name, value) != nil })
	return env
}

// commits are those by which a command may mean the tree under review.
func (s *session) commits() []string {
	commits := []string{s.plan.Forge.Runner.Commit}
	if pull := s.subject.Pull; pull != nil {
		commits = append(commits, pull.Head.SHA)
	}
	return commits
}
