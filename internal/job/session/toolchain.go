package session

import (
	"context"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/execdir"
	"github.com/fumehood/fumehood/internal/toolchain"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
	"github.com/fumehood/fumehood/snapshot"
)

// showTools has c show the programs of the host, and the tree where they expect it.
func (s *session) showTools(ctx context.Context, c *runner.Config, workspace string) (err error) {
	tree := s.subject.Tree
	set := s.host.path.Find(toolchain.Tree{Root: s.subject.Checkout.Root(), Has: func(name string) bool {
		_, found := slices.BinarySearchFunc(tree.Manifest, name, func(e snapshot.Entry, name string) int { return strings.Compare(e.Path, name) })
		return found
	}})
	if agent := s.task.Agent; agent != nil {
		if agent.Program, err = set.PinAgent(ctx, agent.Program); err != nil {
			return err
		}
	} else if s.isCustomAgent() && len(s.programs()) > 0 {
		if _, err = set.PinAgent(ctx, s.programs()[0]); err != nil {
			return err
		}
	}
	for name, text := range set.Files() {
		if err := s.plan.Secrets.RefuseText("the host's version file "+name, text); err != nil {
			return err
		}
	}
	for _, note := range set.Notes {
		s.rec.Say(actions.Info, "%s", note)
	}
	if c.Isolation == runner.Landlock && len(set.Files()) > 0 && !trust.Within(tree.Dir, trust.Real(s.subject.WorkDir)) {
		s.rec.Say(actions.Warning, "in the landlock tier with a store, version files that git does not track choose no version; unset store, or commit them")
	}
	if !s.hasOverlay() && execdir.Noexec(tree.Dir) {
		s.rec.Say(actions.Warning, "the snapshot is on a file system that is mounted noexec, so its own programs will end with status 126; point TMPDIR, or store if it is set, at another")
	}
	c.WorkspaceAlias, c.Programs = s.subject.Checkout.Root(), s.programs()
	if c.Isolation == runner.Landlock {
		workspace = tree.Dir
	}
	shown, err := set.Show(c, s.subject.WorkDir)
	s.toolEnv = func(paths runner.Paths) []string {
		paths.Workspace = workspace // which is not given for a typed tool
		return shown.Env(paths)
	}
	return err
}
