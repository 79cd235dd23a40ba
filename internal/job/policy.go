package job

import (
	"context"
	"errors"
	"fmt"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

func (j *job) loadPolicy(ctx context.Context) error {
	for name, value := range j.Secrets {
		if name != appIDVariable {
			j.learn(name, value)
		}
	}
	j.learn("api-key", j.APIKey)

	ceiling, _, err := policy.LoadCeiling()
	if err != nil {
		return err
	}
	// The settings that were given say where the policy file is.
	if j.policy, err = policy.Preview(j.Settings, nil, ceiling); err != nil {
		return err
	}
	if j.savedIn == "" {
		j.spare = runner.NewSpare(j.isolation())
		j.atExit(j.spare.Close)
	}
	if err := j.openDir(ctx); err != nil {
		return err
	}
	given := j.policy
	file, err := j.readPolicyFile(ctx)
	if err != nil {
		return given.Blame("policy", err)
	}
	resolved, err := policy.Resolve(j.Settings, file, ceiling)
	if err != nil {
		return err
	}
	if given.File != "" && j.workTree.Contains(given.File) && (resolved.Dir != given.Dir || resolved.PR != given.PR) {
		return errors.New("a policy file inside the checkout cannot set dir or pr, which decide where it is read from; give them as flags or inputs")
	}
	if j.policy = resolved; resolved.Dir != given.Dir {
		if err := j.openDir(ctx); err != nil {
			return err
		}
	}
	if j.savedIn != "" {
		return nil
	}
	return errors.Join(j.checkCommand(), j.checkApprover())
}

func (j *job) readPolicyFile(ctx context.Context) (policy.Layer, error) {
	if j.policy.File == "" {
		return nil, nil
	}
	data, err := j.readTrustedBytes(ctx, j.policy.File, policy.MaxFileSize)
	if err != nil {
		return nil, err
	}
	return policy.ParseFile(j.policy.File, data)
}

func (j *job) checkCommand() (err error) {
	hasCommand := len(j.Command) > 0 || j.Step != nil
	switch {
	case j.policy.Agent == "" && !hasCommand:
		return errors.New(`there is nothing to run; set agent, or give a command as in "fumehood run -- ./review.sh"`)
	case j.policy.Agent == "":
		return nil
	case hasCommand:
		return j.policy.Blame("agent", errors.New("a command is given as well; keep one of them, and pass an agent's arguments with agent-arg"))
	}
	if j.preset, err = agents.Lookup(j.policy.Agent); err != nil {
		return j.policy.Blame("agent", err)
	}
	if j.installed, err = j.preset.Find(j.getenv("PATH"), j.workTree.Dir); err != nil {
		return err
	}
	return j.policy.NeedProvider(j.preset.Provider)
}

// isReview reports whether the run is about the pull request. A wrapped step is
// only if it says so.
func (j *job) isReview() bool {
	return j.Step == nil || j.policy.Asked("pr") || j.policy.Asked("publish")
}

// blame is policy.Blame for a setting that names a file.
func (j *job) blame(setting, file string, err error) error {
	return j.policy.Blame(setting, fmt.Errorf("%s: %w", file, err))
}
