package session

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/runner"
)

// jobTemp is RUNNER_TEMP in HOME, where it outlasts the step.
const jobTemp = ".runner-temp"

// carryFiles has a workspace go on from the job's last wrapped step.
func (s *session) carryFiles(view *runner.WorkspaceConfig) error {
	if !s.plan.Policy.Carry {
		return nil
	}
	dir, release, err := s.subject.Carried.Files(s.subject.Top(s.plan))
	if err != nil {
		return s.plan.Policy.Blame("workspace", err)
	}
	s.rec.AtExit(release)
	view.Keep, view.Unguarded = dir, s.plan.Policy.AllMayChange()
	return nil
}

// carryVariables gives c what earlier steps wrote to GITHUB_ENV and GITHUB_PATH.
// They displace no variable that it has from Fumehood or the operator.
func (s *session) carryVariables(c *runner.Command, paths runner.Paths) {
	if !s.plan.Policy.Carry {
		return
	}
	env := map[string]string{}
	for name, value := range s.subject.Carried.Env {
		env[name] = string(value)
	}
	carriedPath, hasPath := env["PATH"]
	for _, variable := range c.Env {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	if hasPath {
		env["PATH"] = carriedPath
	}
	if dirs := s.subject.Carried.Path; len(dirs) > 0 {
		env["PATH"] = actions.PrependPath(env["PATH"], string(dirs))
	}
	env["RUNNER_TEMP"], c.HomeFiles[jobTemp+"/.keep"], c.Env = path.Join(paths.Home, jobTemp), nil, nil
	for _, name := range slices.Sorted(maps.Keys(env)) {
		c.Env = append(c.Env, name+"="+env[name])
	}
}
