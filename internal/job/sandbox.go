package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/tools"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
)

const (
	workspaceAt = "/workspace"
	outboxSize  = 256 << 20
)

// waysOut is the remedy for a machine on which no sandbox can be built.
const waysOut = "allow unprivileged user namespaces (sysctl kernel.apparmor_restrict_unprivileged_userns=0, or an AppArmor profile for this binary); " +
	"or give this user passwordless sudo; or, in a container, choose the weaker tier with isolation: landlock"

// confinement is the sandbox, and what serves it.
type confinement struct {
	config  runner.Config // the model for every sandbox of the run
	spare   *runner.Spare
	sandbox *runner.Sandbox
	broker  *broker.Broker
	tools   *tools.Server // nil without typed tools

	preset     agents.Preset
	installed  agents.Installation
	transcript *agents.Transcript // nil for a plain command
	ended      runner.Result
}

func (j *job) isolation() runner.Isolation { return runner.Isolation(j.policy.Isolation) }
func (j *job) hasOverlay() bool            { return j.policy.Workspace == policy.WorkspaceOverlay }

func (j *job) buildSandbox(ctx context.Context) error {
	at := workspaceAt
	if j.Step != nil && j.checkout == j.workTree { // a step's script may spell the path out
		at = trust.Real(j.checkout.Dir)
	}
	mounts, err := j.mounts(at)
	if err != nil {
		return err
	}
	workspace, err := runner.OpenWorkspace(ctx, runner.WorkspaceConfig{
		Tree: j.tree.Dir, Path: at, Overlay: j.hasOverlay(), Writable: j.policy.Writable, Disk: j.policy.MaxDisk, Isolation: j.isolation(),
	})
	if err != nil {
		return withRemedy(err)
	}
	j.atExit(workspace.Close)
	p := j.policy
	search, withheld := searchPath(p, j.boundary)
	if len(withheld) > 0 {
		j.say(actions.Info, "not shown, since this machine's ceiling does not grant them under read: %s", textfile.Words(withheld))
	}
	j.config = runner.Config{
		Isolation: j.isolation(), Workspace: workspace, Scratch: p.Scratch, StateDir: j.work.path, AllowListen: p.AllowListen,
		Path: search, Programs: j.programs(), ToolCache: j.toolCache(), Context: j.contextDir, Mounts: mounts,
		Hide:   slices.Concat(actions.PrivatePaths(), j.boundary.Roots(), []string{j.work.path, j.storeDir(), j.resultDir}),
		Limits: runner.Limits{Time: p.Timeout, Memory: cmp.Or(p.MaxMemory, machineMemory()/4*3), Processes: int(p.MaxProcs), Disk: p.MaxDisk, Output: p.MaxOutput},
		Rules:  runner.Rules{Allow: execRules(p.AllowExec), Deny: execRules(p.DenyExec), Ask: execRules(p.AskExec)},
		Ask: func(ctx context.Context, e runner.Exec) bool {
			return j.approve(ctx, question{Kind: "exec", File: e.File, Script: e.Script, Args: e.Args, Dir: e.Dir, Rule: e.Reason})
		},
	}
	agent := j.config
	agent.Spare, agent.Listen, agent.OutboxSize, agent.OnEvent = j.spare, true, outboxSize, j.sandboxEvents("")
	agent.ReadOnly = p.Tools != "" // or a file could change between a tool's check and its use
	if j.sandbox, err = runner.New(ctx, agent); err != nil {
		return withRemedy(err)
	}
	j.atExit(j.sandbox.Close)
	j.config.Isolation = j.sandbox.Isolation()
	j.report.Isolation, j.report.Workspace = j.text(string(j.config.Isolation)), j.text(p.Workspace)
	return nil
}

func withRemedy(err error) error {
	if _, ok := errors.AsType[*runner.SetupError](err); ok {
		return fmt.Errorf(`%w, so nothing was run. Ways out: %s. "fumehood doctor" tells more`, err, waysOut)
	}
	return err
}

// programs lists what is to be shown with its installation, wherever that is.
func (j *job) programs() (programs []string) {
	if j.installed.Program != "" {
		programs = append(programs, j.installed.Program)
	}
	if len(j.Command) > 0 {
		if found, err := j.boundary.LookPath(j.Command[0]); err == nil && j.policy.MayShow(found) == nil {
			programs = append(programs, found)
		}
	}
	return programs
}

func (j *job) mounts(workspace string) (mounts []runner.Mount, err error) {
	for _, m := range j.git.Mounts {
		mounts = append(mounts, runner.Mount(m))
	}
	if j.hasOverlay() { // or a script could rewrite what git tells the agent
		for _, dir := range j.git.Dirs {
			mounts = append(mounts, runner.Mount{Source: filepath.Join(j.tree.Dir, dir), Target: path.Join(workspace, dir)})
		}
	}
	toolCache := j.toolCache()
	for _, name := range slices.Concat(j.policy.Read, j.installed.Read) {
		if err := j.checkReadable(name, toolCache); err != nil {
			return nil, j.blame("read", name, err)
		}
		mounts = append(mounts, runner.Mount{Source: name})
	}
	return mounts, nil
}

// toolCache returns the runner's, if a sandbox may see it.
func (j *job) toolCache() string {
	if dir := os.Getenv("RUNNER_TOOL_CACHE"); j.checkReadable(dir, dir) == nil {
		return dir
	}
	return ""
}

// checkReadable keeps the setting read from undoing P1 or P2.
func (j *job) checkReadable(name, toolCache string) error {
	if _, err := os.Stat(name); err != nil {
		return errors.New("it does not exist, or cannot be reached")
	}
	if j.boundary.Locate(name).Untrusted() {
		return errors.New("it is in the checkout, which the agent sees only as a snapshot; add untracked files with include")
	}
	if err := j.policy.MayShow(name); err != nil {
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
