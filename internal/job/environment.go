package job

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/runner"
)

// harmless are the variables that enter the sandbox unasked.
var harmless = []string{
	"CI", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "NO_COLOR", "TERM", "TZ",
	"GITHUB_REPOSITORY", "GITHUB_SERVER_URL", "GITHUB_EVENT_NAME", "GITHUB_RUN_ID", "RUNNER_OS", "RUNNER_ARCH",
}

// environment builds the command's whole environment from nothing. Later parts
// override earlier ones, so the policy cannot displace the broker's placeholders.
func (j *job) environment(paths runner.Paths, parts ...[]string) ([]string, error) {
	env := map[string]string{}
	pass := func(names ...string) {
		for _, name := range names {
			if value, ok := os.LookupEnv(name); ok {
				env[name] = value
			}
		}
	}
	pass(harmless...)
	if j.policy.Agent == "" { // a command may mean the snapshot's own programs; an agent must not be replaced by them
		pass("PATH")
	}
	if j.Step != nil {
		pass(harmlessInSteps...)
	}
	for _, v := range j.policy.Env {
		// By name as well as by value, since a short secret is not recognised.
		if !v.HasValue && slices.Contains(j.secretNames(), v.Name) {
			return nil, secretIn("the variable "+v.Name, v.Name)
		}
		if pass(v.Name); v.HasValue {
			env[v.Name] = v.Value
		}
		if err := j.refuseSecretsIn("the variable "+v.Name, env[v.Name]); err != nil {
			return nil, err
		}
	}
	if env["FUMEHOOD_CONTEXT"] = paths.Context; paths.Outbox != "" {
		env["FUMEHOOD_OUTBOX"] = paths.Outbox
	}
	for _, variable := range slices.Concat(parts...) {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	return list, nil
}
