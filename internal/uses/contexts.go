package uses

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/fumehood/fumehood/internal/uses/expr"
)

// The properties of the contexts github and runner that are read from the
// sandbox's variables: github.token is GITHUB_TOKEN, and so a placeholder.
const (
	gitHubProperties = `action action_path action_ref action_repository actor actor_id api_url base_ref event_name event_path graphql_url head_ref job
		ref ref_name ref_type repository repository_id repository_owner repository_owner_id run_attempt run_id run_number server_url sha token
		triggering_actor workflow workflow_ref workflow_sha workspace`
	runnerProperties = "arch debug os temp tool_cache"
)

func contextNames() expr.Names {
	return expr.Names{
		"github": append(strings.Fields(gitHubProperties), "event", "action_status"), "runner": strings.Fields(runnerProperties),
		"job": {"status"}, "inputs": nil, "env": nil, "steps": nil,
	}
}

// frame is one Action at work.
type frame struct {
	*job
	env    map[string]string // of the steps that led to it
	inputs map[string]string // by their names in lower case
	steps  expr.Object
	status expr.Status
}

// environ returns the variables of the frame's programs.
func (f *frame) environ() map[string]string {
	all := maps.Clone(f.job.env)
	maps.Copy(all, f.env)
	return all
}

// with returns the frame with further variables.
func (f frame) with(env map[string]string) *frame {
	f.env = maps.Collect(maps.All(f.env))
	maps.Copy(f.env, env)
	return &f
}

func (f *frame) scope() expr.Scope {
	env, status := f.environ(), f.status
	if f.cancelled.Load() {
		status = expr.Cancelled
	}
	read := func(prefix, properties string) expr.Object {
		context := expr.Object{}
		for name := range strings.FieldsSeq(properties) {
			context[name] = env[prefix+strings.ToUpper(name)]
		}
		return context
	}
	github := read("GITHUB_", gitHubProperties)
	github["event"], github["action_status"], github["token"] = f.event, string(status), f.token
	return expr.Scope{Status: status, Contexts: expr.Object{
		"github": github, "runner": read("RUNNER_", runnerProperties), "job": expr.Object{"status": string(status)},
		"inputs": object(f.inputs), "env": object(env), "steps": f.steps,
	}}
}

func object(values map[string]string) expr.Object {
	o := expr.Object{}
	for name, value := range values {
		o[name] = value
	}
	return o
}

func (f *frame) expand(templates map[string]text) (map[string]string, error) {
	values, scope := map[string]string{}, f.scope()
	for name, source := range templates {
		template, err := expr.Parse(string(source), contextNames())
		if err == nil {
			values[name], err = template.Expand(scope)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return values, nil
}

func (f *frame) holds(source text) (bool, error) {
	condition, err := expr.ParseCondition(string(source), contextNames())
	if err != nil {
		return false, err
	}
	return condition.Holds(f.scope())
}

func readEvent(path string) (event expr.Object, err error) {
	if path == "" {
		return expr.Object{}, nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	return event, err
}
