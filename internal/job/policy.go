package job

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/forge/github"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

func (j *job) learnGivenSecrets() {
	for name, value := range j.Secrets {
		if name != github.AppIDVariable {
			j.learn(name, value)
		}
	}
	j.learn("api-key", j.APIKey)
}

func (j *job) loadPolicy(ctx context.Context) error {
	j.learnGivenSecrets()
	if err := j.previewPolicy(ctx, false); err != nil {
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
	resolved, err := policy.Resolve(j.Settings, file, j.ceiling)
	if err != nil {
		return err
	}
	inCheckout := func() bool { return given.File != "" && j.boundary.Locate(given.File).Untrusted() }
	if inCheckout() && (resolved.Dir != given.Dir || resolved.PR != given.PR) {
		return errPolicyMovesItself
	}
	if j.policy = resolved; resolved.Dir != given.Dir {
		if j.boundary, err = findBoundary(ctx, resolved, false); err != nil {
			return err
		} else if inCheckout() {
			return errPolicyMovesItself
		}
		if err := j.openDir(ctx); err != nil {
			return err
		}
	}
	if j.savedIn != "" {
		return j.boundary.Locate(j.savedIn).CheckUncommitted()
	}
	if err := checkPaths(j.policy, j.boundary); err != nil {
		return err
	}
	if j.policy.Approver, err = findApprover(j.policy, j.boundary); err != nil {
		return err
	}
	return j.checkCommand()
}

var errPolicyMovesItself = errors.New("a policy file inside the checkout cannot set dir or pr, which decide where it is read from; give them as flags or inputs")

// previewPolicy applies the settings that were given, which say where the
// checkout and the policy file are.
func (j *job) previewPolicy(ctx context.Context, guess bool) (err error) {
	if j.policy, err = policy.Preview(j.Settings, nil, nil); err != nil {
		return err
	}
	if j.boundary, err = findBoundary(ctx, j.policy, guess); err != nil {
		return err
	}
	if j.ceiling, _, err = policy.LoadCeiling(j.boundary); err != nil {
		return err
	}
	j.policy, err = policy.Preview(j.Settings, nil, j.ceiling)
	return err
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
	if j.installed, err = j.preset.Find(j.boundary.SearchPath(os.Getenv("PATH")), j.workTree.Dir); err != nil {
		return err
	}
	for _, name := range j.installed.Read {
		if err := j.policy.MayShow(name); err != nil {
			return j.policy.Blame("agent", err)
		}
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
