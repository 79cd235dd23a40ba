package session

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
)

// programs lists what is to be shown with its installation, wherever that is.
func (s *session) programs() []string {
	if s.task.Agent != nil {
		return []string{s.task.Agent.Program}
	}
	if len(s.plan.Command) > 0 {
		if found, err := s.plan.Boundary.LookPath(s.plan.Command[0]); err == nil && s.plan.Policy.MayShow(found) == nil {
			return []string{found}
		}
	}
	return nil
}

func (s *session) mounts(workspace string) (mounts []runner.Mount, err error) {
	for _, m := range s.subject.Git.Mounts {
		mounts = append(mounts, runner.Mount(m))
	}
	if s.hasOverlay() { // or a script could rewrite what git tells the agent
		for _, dir := range s.git.Dirs {
			mounts = append(mounts, runner.Mount{Source: filepath.Join(s.subject.Tree.Dir, dir), Target: path.Join(workspace, dir)})
		}
	}
	read := s.plan.Policy.Read
	if s.task.Agent != nil {
		read = slices.Concat(read, s.task.Agent.Read)
	}
	for _, name := range read {
		if err := checkReadable(s.plan, name, s.host.toolCache); err != nil {
			return nil, s.plan.Policy.Blame("read", fmt.Errorf("%s: %w", name, err))
		}
		mounts = append(mounts, runner.Mount{Source: name})
	}
	return mounts, nil
}

// toolCache returns the runner's, if a sandbox may see it.
func toolCache(p *plan.Plan) string {
	if dir := os.Getenv("RUNNER_TOOL_CACHE"); checkReadable(p, dir, dir) == nil {
		return dir
	}
	return ""
}

// checkReadable keeps the setting read from undoing P1 or P2.
func checkReadable(p *plan.Plan, name, toolCache string) error {
	if _, err := os.Stat(name); err != nil {
		return errors.New("it does not exist, or cannot be reached")
	}
	if p.Boundary.Locate(name).Untrusted() {
		return errors.New("it is in the checkout, which the agent sees only as a snapshot; add untracked files with include")
	}
	if err := p.Policy.MayShow(name); err != nil {
		return err
	}
	name = trust.Real(name)
	inToolCache := toolCache != "" && trust.Within(name, trust.Real(toolCache))
	for _, private := range actions.PrivatePaths() {
		if private = trust.Real(private); trust.Within(private, name) || (trust.Within(name, private) && !inToolCache) {
			return fmt.Errorf("it overlaps the runner's own %s, which no sandbox may see; name something narrower", private)
		}
	}
	return nil
}
