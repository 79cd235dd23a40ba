package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

const (
	workspaceAt = "/workspace"
	outboxSize  = 256 << 20
)

// waysOut is the remedy for a machine on which no sandbox can be built.
const waysOut = "allow unprivileged user namespaces (sysctl kernel.apparmor_restrict_unprivileged_userns=0, or an AppArmor profile for this binary); " +
	"or give this user passwordless sudo; or, in a container, choose the weaker tier with isolation: landlock"

// sandbox is the agent's, with the model for every other that the session makes.
type sandbox struct {
	*runner.Sandbox
	model runner.Config
}

func (s *session) hasOverlay() bool { return s.plan.Policy.Workspace == policy.WorkspaceOverlay }

func (s *session) buildSandbox(ctx context.Context) (box sandbox, err error) {
	p, at := s.plan.Policy, workspaceAt
	if s.plan.Mode == plan.Step && s.subject.Pull == nil { // a step's script may spell the path out
		at = s.subject.Checkout.Dir
	}
	mounts, err := s.mounts(at)
	if err != nil {
		return box, err
	}
	workspace, err := runner.OpenWorkspace(ctx, runner.WorkspaceConfig{
		Tree: s.subject.Tree.Dir, Path: at, Overlay: s.hasOverlay(), Writable: p.Writable, Disk: p.MaxDisk, Isolation: runner.Isolation(p.Isolation),
	})
	if err != nil {
		return box, withRemedy(err)
	}
	s.rec.AtExit(workspace.Close)
	box.model = runner.Config{
		Isolation: runner.Isolation(p.Isolation), Workspace: workspace, Scratch: p.Scratch, StateDir: s.subject.WorkDir, AllowListen: p.AllowListen,
		Path: s.searchPath(), Programs: s.programs(), ToolCache: s.toolCache(), Context: s.subject.ContextDir, Mounts: mounts,
		Hide:   slices.Concat(actions.PrivatePaths(), s.plan.Boundary.Roots(), []string{s.subject.WorkDir, s.subject.StoreDir, s.rec.Dir()}),
		Limits: runner.Limits{Time: p.Timeout, Memory: cmp.Or(p.MaxMemory, machineMemory()/4*3), Processes: int(p.MaxProcs), Disk: p.MaxDisk, Output: p.MaxOutput},
		Rules:  runner.Rules{Allow: execRules(p.AllowExec), Deny: execRules(p.DenyExec), Ask: execRules(p.AskExec)},
		Ask: func(ctx context.Context, e runner.Exec) bool {
			return s.approve(ctx, question{Kind: "exec", File: e.File, Script: e.Script, Args: e.Args, Dir: e.Dir, Rule: e.Reason})
		},
	}
	agent := box.model
	agent.Spare, agent.Listen, agent.OutboxSize, agent.OnEvent = s.plan.Spare, true, outboxSize, s.sandboxEvents("")
	agent.ReadOnly = p.Tools != "" // or a file could change between a tool's check and its use
	if box.Sandbox, err = runner.New(ctx, agent); err != nil {
		return box, withRemedy(err)
	}
	s.rec.AtExit(box.Close)
	box.model.Isolation = box.Isolation()
	s.rec.Report.Isolation, s.rec.Report.Workspace = s.rec.Text(string(box.Isolation())), s.rec.Text(p.Workspace)
	return box, errors.Join(box.Outbox().Mkdir("files", 0o777), box.Outbox().Chmod("files", 0o777))
}

func withRemedy(err error) error {
	if _, ok := errors.AsType[*runner.SetupError](err); ok {
		return fmt.Errorf(`%w, so nothing was run. Ways out: %s. "fumehood doctor" tells more`, err, waysOut)
	}
	return err
}

func execRules(items [][]string) (rules []runner.Rule) {
	for _, words := range items {
		rules = append(rules, words)
	}
	return rules
}

func machineMemory() (bytes int64) {
	table, _ := os.ReadFile("/proc/meminfo")
	_, _ = fmt.Sscan(strings.TrimPrefix(string(table), "MemTotal:"), &bytes)
	return bytes << 10
}
