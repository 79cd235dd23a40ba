package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/fumehood/fumehood/internal/job"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/trust"
)

// settingFlag collects the values of a setting's flag, for the policy to judge.
type settingFlag struct {
	policy.Setting
	values map[string][]string
}

func (f settingFlag) String() string { return "" }
func (f settingFlag) Type() string   { return f.Arg }

func (f settingFlag) Set(value string) error {
	f.values[f.Name] = append(f.values[f.Name], value)
	return nil
}

// addSettings gives cmd a flag for the named settings, or for all of them.
func addSettings(cmd *cobra.Command, names ...string) func() (policy.Layer, error) {
	values := map[string][]string{}
	cmd.Flags().SortFlags = false
	for _, s := range policy.Settings() {
		if len(names) > 0 && !slices.Contains(names, s.Name) {
			continue
		}
		help := s.Help
		if s.List {
			help += "; repeatable"
		}
		if s.Default != "" {
			help += " (default: " + s.Default + ")"
		}
		if flag := cmd.Flags().VarPF(settingFlag{s, values}, s.Name, s.Short, help); s.Arg == "" {
			flag.NoOptDefVal = "true"
		}
	}
	return func() (policy.Layer, error) { return policy.FromFlags(values) }
}

func (a *app) output() job.Output { return job.Output{Log: a.log, Redactor: a.redactor()} }

// addSecretSettings gives cmd the flags that say what else is a secret. The
// result passes them on to the redactor.
func (a *app) addSecretSettings(cmd *cobra.Command) (learn func() (*trust.Boundary, error)) {
	settings := addSettings(cmd, "secret-env", "rules")
	return func() (*trust.Boundary, error) {
		given, err := settings()
		if err != nil {
			return nil, err
		}
		return job.LearnSecrets(cmd.Context(), a.output(), plan.Request{Settings: given})
	}
}
