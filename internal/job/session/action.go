package session

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/route/model"
	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/uses"
	"github.com/fumehood/fumehood/runner"
)

// showAction adds to a sandbox a wrapped Action's files, and this program, which
// runs the Action's steps in there. It returns that program's path.
func (s *session) showAction(config *runner.Config) (self string, err error) {
	action := s.subject.Action
	if action == nil {
		return "", nil
	}
	self, err = inspect.Executable(s.subject.WorkDir)
	config.Mounts = slices.Concat(config.Mounts, action.Mounts, []runner.Mount{{Source: self}})
	config.Programs = slices.Concat(config.Programs, action.Programs)
	if allowed := config.Rules.Allow; len(allowed) > 0 { // what it starts is judged in its turn
		config.Rules.Allow = append(slices.Clip(allowed), runner.Rule{self, uses.Command})
	}
	return self, err
}

// actionCommand completes c, whose variables hold the placeholders.
func (s *session) actionCommand(c runner.Command, self string) (runner.Command, error) {
	call := s.subject.Action.Call
	call.With = maps.Clone(call.With)
	placeholders := map[string]string{}
	var swaps []string
	for _, variable := range c.Env {
		name, placeholder, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(placeholder, "placeholder_") {
			continue
		}
		placeholders[name] = placeholder
		keys := []string{s.plan.Getenv(name)}
		if len(s.task.Providers) == 1 && name == model.KeyVariable(s.task.Providers[0]) {
			keys = append(keys, s.plan.APIKey)
		}
		for _, key := range keys {
			if s.rec.Text(key).String() != key { // a gateway's dummy key, such as "x", is in many a word
				swaps = append(swaps, strings.TrimSpace(key), placeholder)
			}
		}
	}
	for name, value := range call.With {
		call.With[name] = strings.NewReplacer(swaps...).Replace(value)
		if variable, isKey := s.plan.KeyInputs[name]; isKey {
			if call.With[name] = placeholders[variable]; call.With[name] == "" {
				return c, s.plan.Policy.Blame("with", fmt.Errorf("the input %s is a token, and this run has none to stand in for it; set %s and GITHUB_REPOSITORY", name, variable))
			}
		}
		if err := s.plan.Secrets.RefuseText("the input "+name, call.With[name]); err != nil {
			return c, err
		}
	}
	input, err := json.Marshal(call)
	c.Args, c.Stdin = []string{self, uses.Command}, bytes.NewReader(input)
	// As for an agent, no program of the checkout's stands in for the shell.
	c.Env = slices.DeleteFunc(c.Env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	return c, err
}
