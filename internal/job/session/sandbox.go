package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/doctor"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
	"github.com/fumehood/fumehood/snapshot"
)

const (
	workspaceAt = "/workspace"
	outboxSize  = 256 << 20
)

// sandbox is the agent's, with the model for every other that the session makes.
type sandbox struct {
	*runner.Sandbox
	ground
	self        string // this program, if it is to run a wrapped Action
	serveDirect directServer
}

// ground is what every sandbox that follows the set-up starts from.
type ground struct {
	model        runner.Config
	fresh        runner.WorkspaceConfig // opens a new overlay of the snapshot and what the set-up made
	setupFailure string
}

// protection names the tier as the report does.
func (box sandbox) protection() string {
	if box.Isolation() == runner.VM && box.model.VM.Emulate {
		return string(runner.VM) + audit.Emulated
	}
	if box.HasLandlock() {
		return string(box.Isolation())
	}
	return string(box.Isolation()) + audit.WithoutLandlock
}

func (s *session) hasOverlay() bool { return s.plan.Policy.Workspace == policy.WorkspaceOverlay }

// prepare runs the set-up, if there is one. The model that it returns has no workspace yet.
func (s *session) prepare(ctx context.Context) (g ground, err error) {
	p, at := s.plan.Policy, workspaceAt
	if s.plan.Mode == plan.Step && s.subject.Pull == nil { // a step's script may spell the path out
		at = s.subject.Checkout.Dir
	}
	if p.VMKernel != "" && s.plan.Boundary.Locate(p.VMKernel).Untrusted() {
		return g, p.Blame("vm-kernel", errors.New("it is in the checkout, where a pull request can change it; keep it elsewhere"))
	}
	if s.hasOverlay() || p.Setup != "" { // the one has mounts for .git, and the other runs now
		if err := s.awaitGit(); err != nil {
			return g, err
		}
	}
	mounts, err := s.mounts(at)
	if err != nil {
		return g, err
	}
	g.fresh = runner.WorkspaceConfig{
		Tree: s.subject.Tree.Dir, Path: at, Overlay: true, Writable: p.Writable, Disk: p.MaxDisk, Isolation: runner.Isolation(p.Isolation), StateDir: s.subject.WorkDir,
	}
	if g.fresh.Caches, err = s.caches(); err != nil {
		return g, err
	}
	g.model = runner.Config{
		Isolation: runner.Isolation(p.Isolation), Scratch: p.Scratch, StateDir: s.subject.WorkDir, AllowListen: p.AllowListen,
		UnsafeWithoutLandlock: p.UnsafeWithoutLandlock, VM: doctor.VM(p),
		ToolCache: s.host.toolCache, Hide: hidden(s.rec, s.plan, s.subject.WorkDir), Context: s.subject.ContextDir, Mounts: mounts,
		Limits: runner.Limits{Time: p.Timeout, Memory: cmp.Or(p.MaxMemory, defaultMemory(p)), Processes: int(p.MaxProcs), Disk: p.MaxDisk, Output: p.MaxOutput},
		Rules:  runner.Rules{Allow: execRules(p.AllowExec), Deny: execRules(p.DenyExec), Ask: execRules(p.AskExec)},
		Ask: func(ctx context.Context, e runner.Exec) bool {
			return s.approve(ctx, question{Kind: "exec", File: e.File, Script: e.Script, Args: e.Args, Dir: e.Dir, Rule: e.Reason})
		},
	}
	if err := s.showTools(ctx, &g.model, at); err != nil {
		return g, err
	}
	if g.fresh.Base, g.setupFailure, err = s.setUp(ctx, g.fresh, g.model); g.fresh.Base != nil && s.hasOverlay() {
		g.model.Scratch = nil // all is writable, and a scratch directory would hide what the set-up put there
	}
	return g, err
}

// awaitGit returns once the tree has its .git. Only a sandbox that does no more
// than bind the tree can be built before that.
func (s *session) awaitGit() (err error) {
	s.git, err = s.subject.Git.Wait()
	return err
}

// looksIntoTree reports whether a sandbox over view takes the tree as it finds it. An
// overlay, a scratch directory and a guest do, and where a link leads can depend on any name.
func (s *session) looksIntoTree(view runner.WorkspaceConfig) bool {
	isLink := func(e snapshot.Entry) bool { return e.Kind == snapshot.Symlink }
	return view.Overlay || len(s.plan.Policy.Scratch) > 0 || view.Isolation == runner.VM || slices.ContainsFunc(s.subject.Tree.Manifest, isLink)
}

func (s *session) buildSandbox(ctx context.Context) (box sandbox, err error) {
	p := s.plan.Policy
	if box.ground, err = s.prepare(ctx); err != nil {
		return box, err
	}
	if box.self, err = s.showAction(&box.model); err != nil {
		return box, err
	}
	view := box.fresh
	view.OnDisk = view.Base != nil && s.hasOverlay() // a build can be as large as its dependencies
	if err := s.carryFiles(&view); err != nil {
		return box, err
	}
	view.ScratchCopy = s.scratchCopy() != ""
	view.Overlay = s.hasOverlay() || view.ScratchCopy || view.Base != nil || len(view.Caches) > 0
	if s.looksIntoTree(view) {
		if err := s.awaitGit(); err != nil {
			return box, err
		}
	}
	if box.model.Workspace, err = runner.OpenWorkspace(ctx, view); err != nil {
		return box, doctor.Explain(ctx, p, err)
	}
	if view.Overlay {
		s.rec.AtExit(box.model.Workspace.Close)
	} else { // it has no files, and only waits for its sandboxes to be gone
		s.rec.AtExitAside(box.model.Workspace.Close)
	}
	box.model.ReadOnly = !s.hasOverlay()
	agent := box.model
	agent.Spare, agent.Listen, agent.OutboxSize, agent.OnEvent = s.plan.Spare, true, outboxSize, s.sandboxEvents("")
	if p.Tools != "" { // or a file could change between a tool's check and its use, and a tool could configure the agent
		agent.ReadOnly, agent.EmptyHome = true, true
	}
	reach, err := s.agentsReach()
	if err != nil {
		return box, err
	}
	box.serveDirect = s.reachDirectly(&agent, s.withFixedHosts(reach), "")
	if box.Sandbox, err = runner.New(ctx, agent); err != nil {
		return box, doctor.Explain(ctx, p, err)
	}
	s.rec.AtExit(box.Close)
	if err := s.awaitGit(); err != nil {
		return box, err
	}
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

func defaultMemory(p *policy.Policy) int64 {
	var kilobytes int64
	table, _ := os.ReadFile("/proc/meminfo")
	_, _ = fmt.Sscan(strings.TrimPrefix(string(table), "MemTotal:"), &kilobytes)
	if runner.Isolation(p.Isolation) == runner.VM && p.VMAccel == policy.VMEmulated {
		return min(kilobytes<<10/4*3, 2<<30) // each further gigabyte slows an emulated boot
	}
	return kilobytes << 10 / 4 * 3
}
