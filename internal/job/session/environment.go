package session

import (
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/runner"
)

// harmless are the variables that enter the sandbox unasked.
var harmless = []string{
	"CI", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "NO_COLOR", "TERM", "TZ",
	"GITHUB_REPOSITORY", "GITHUB_SERVER_URL", "GITHUB_EVENT_NAME", "GITHUB_RUN_ID", "RUNNER_OS", "RUNNER_ARCH",
}

// harmlessInSteps are the further variables that scripts of steps expect.
var harmlessInSteps = []string{
	"GITHUB_ACTION", "GITHUB_ACTIONS", "GITHUB_ACTOR", "GITHUB_BASE_REF", "GITHUB_HEAD_REF", "GITHUB_JOB", "GITHUB_REF", "GITHUB_REF_NAME",
	"GITHUB_REF_TYPE", "GITHUB_REPOSITORY_OWNER", "GITHUB_RUN_ATTEMPT", "GITHUB_RUN_NUMBER", "GITHUB_SHA", "GITHUB_WORKFLOW", "RUNNER_DEBUG",
}

// environment builds the command's whole environment from nothing. Later parts
// override earlier ones, so the policy cannot displace the broker's placeholders.
func (s *session) environment(paths runner.Paths, parts ...[]string) ([]string, error) {
	env := s.ciEnvironment(paths)
	pass := func(names ...string) {
		for _, name := range names {
			if value, ok := os.LookupEnv(name); ok {
				env[name] = value
			}
		}
	}
	pass(harmless...)
	set := func(variables []string) {
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			env[name] = value
		}
	}
	if s.plan.IsStep() {
		pass(harmlessInSteps...)
	}
	for _, glob := range s.plan.Policy.EnvGlobs {
		pass(s.globbed(glob)...)
	}
	set(s.toolEnv(paths))
	for _, v := range s.plan.Policy.Env {
		if err := s.plan.Secrets.RefuseName(v.Name); err != nil && !v.HasValue {
			return nil, err
		}
		if pass(v.Name); v.HasValue {
			env[v.Name] = v.Value
		}
		if err := s.plan.Secrets.RefuseText("the variable "+v.Name, env[v.Name]); err != nil {
			return nil, err
		}
	}
	if env["FUMEHOOD_CONTEXT"] = paths.Context; paths.Outbox != "" {
		env["FUMEHOOD_OUTBOX"] = paths.Outbox
	}
	set(slices.Concat(parts...))
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list, nil
}

func (s *session) stepEnvironment(paths runner.Paths) []string {
	if !s.plan.IsStep() {
		return nil
	}
	env := []string{"GITHUB_WORKSPACE=" + paths.Workspace, "RUNNER_TEMP=" + paths.Temp}
	for _, f := range StepFiles {
		env = append(env, string(f)+"="+path.Join(paths.Outbox, StepFileName(f)))
	}
	return env
}

// StepFiles are the runner's files that a wrapped step may write.
var StepFiles = []actions.File{actions.OutputFile, actions.SummaryFile, actions.EnvFile, actions.PathFile}

// StepFileName is where in the outbox a step writes one of them.
func StepFileName(f actions.File) string { return "." + strings.ToLower(string(f)) }
