package session

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/policy"
)

// writePrompt returns the task for an agent, and leaves it in the context as
// prompt.md for a command that is no preset.
func (s *session) writePrompt(ctx context.Context, box sandbox) (string, error) {
	task, err := s.plan.Prompt(ctx)
	if err != nil {
		return "", err
	}
	p, git, paths := s.plan.Policy, s.git, box.Paths()
	b := agents.Briefing{
		Task: task, Instructions: p.Instructions, Tools: p.Tools != "",
		Workspace: paths.Workspace, Overlay: p.Workspace == policy.WorkspaceOverlay, Writable: p.Writable, ContextDir: paths.Context, Context: os.DirFS(s.subject.ContextDir),
		Git: len(git.Dirs) > 0, Refs: git.HasRefs, HistoryCut: git.HistoryCut, LFSPointers: git.LFSPointers, EmptySubmodules: git.EmptySubmodules,
		Hosts: slices.Concat(p.AllowHosts, p.UnsafeHosts), SetUp: p.Setup != "", SetupFailure: box.setupFailure,
		Prove: p.Prove, ScratchCopy: s.scratchCopy(),
	}
	if change := s.subject.Change; change != nil {
		for _, names := range change.LeftOut {
			b.LeftOut += len(names)
		}
	}
	if s.plan.Forge.HasToken() {
		gh, err := s.plan.Boundary.LookPath("gh")
		b.Scopes, b.GH = p.Scopes.Strings(), err == nil && p.MayShow(gh) == nil
		if api := s.plan.Forge.API(); api.GraphQLURL == "" { // which gh needs
			b.OtherForge = api.Name
		}
	}
	if s.subject.Pull != nil {
		b.PullRequest = s.subject.Pull.Number
		b.Request, _ = s.subject.Pull.Instruction()
	}
	prompt, file := b.Prompt(), filepath.Join(s.subject.ContextDir, "prompt.md")
	if err := s.plan.Secrets.UnlessCommitted(func() error { return s.plan.Secrets.RefuseText("the prompt", prompt) }); err != nil {
		return "", err
	}
	// The mode is for a sandbox of another user, whatever the umask.
	return prompt, errors.Join(os.WriteFile(file, []byte(prompt), 0o644), os.Chmod(file, 0o644))
}
