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
	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/doctor"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

const (
	workspaceAt = "/workspace"
	outboxSize  = 256 << 20
)

// sandbox is the agent's, with the model for every other that the session makes.
type sandbox struct {
	*runner.Sandbox
	model runner.Config
}

// protection names the tier as the report does.
func (box sandbox) protection() string {
	if box.HasLandlock() {
		return string(box.Isolation())
	}
	return string(box.Isolation()) + audit.WithoutLandlock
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
		return box, doctor.Explain(ctx, p, err)
	}
	s.rec.AtExit(workspace.Close)
	box.model = runner.Config{
		Isolation: runner.Isolation(p.Isolation), Workspace: workspace, Scratch: p.Scratch, StateDir: s.subject.WorkDir, AllowListen: p.AllowListen,
		UnsafeWithoutLandlock: p.UnsafeWithoutLandlock,
		Path:                  s.searchPath(), Programs: s.programs(), ToolCache: s.toolCache(), Context: s.subject.ContextDir, Mounts: mounts,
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
		return box, doctor.Explain(ctx, p, err)
	}
	s.rec.AtExit(box.Close)
	box.model.Isolation = box.Isolation()
	s.rec.Report.Isolation, s.rec.Report.Workspace = s.rec.Text(box.protection()), s.rec.Text(p.Workspace)
	return box, errors.Join(box.Outbox().Mkdir("files", 0o777), box.Outbox().Chmod("files", 0o777))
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
