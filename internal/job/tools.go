package job

import (
	"context"
	"fmt"
	"path/filepath"
	"sync/atomic"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/tools"
	"github.com/fumehood/fumehood/runner"
)

func (j *job) openTools(ctx context.Context) error {
	declared, err := j.readTools(ctx)
	if err != nil {
		return j.policy.Blame("tools", err)
	}
	paths := j.sandbox.Paths()
	env, err := j.environment(runner.Paths{Context: paths.Context}, j.git.Env)
	if err != nil {
		return err
	}
	config := tools.Config{
		Tools: declared, Sandbox: j.config, Env: env, WorkspacePath: paths.Workspace, Overlay: j.hasOverlay(),
		Diff: j.diff, CacheDir: filepath.Join(j.storeDir(), "wasm"),
		Ask: func(ctx context.Context, c tools.Call) bool {
			return j.approve(ctx, question{Kind: "tool", Tool: c.Tool, Args: c.Args})
		},
	}
	if j.pull != nil {
		config.Description = j.pull.Title + "\n\n" + j.pull.Body
	}
	// Calls come one at a time, so the next call's number is that of the sandbox at work.
	var calls atomic.Int64
	source := func() string { return fmt.Sprint("call ", calls.Load()+1) }
	config.Sandbox.OnEvent = func(event runner.Event) error {
		if v, ok := event.(runner.Violation); ok {
			defer j.abort(blockedBy(v))
		}
		return j.sandboxEvents(source())(event)
	}
	config.OnCall = func(c tools.Call) error {
		defer calls.Add(1)
		e := audit.Event{
			Kind: audit.Tool, Subject: c.Tool, Source: source(), Args: c.Args, Input: string(c.Params), Output: c.Output,
			Decision: string(c.Outcome), Duration: c.Duration,
		}
		if c.Alert != nil {
			alert := map[tools.AlertKind]audit.AlertKind{tools.StaleRead: audit.StaleRead, tools.LinkOut: audit.EscapingLink}[c.Alert.Kind]
			j.record(audit.Event{Kind: audit.Change, Alert: alert, Subject: c.Alert.Path, Source: source()})
		}
		return j.recordOrFail(e)
	}
	if j.tools, err = tools.New(ctx, config); err != nil {
		return err
	}
	j.atExit(func() error { j.tools.Close(); return nil })
	return nil
}

func (j *job) readTools(ctx context.Context) ([]tools.Tool, error) {
	data, err := j.readShown(ctx, j.policy.Tools, tools.MaxFileSize)
	if err != nil {
		return nil, err
	}
	if err := j.refuseSecretsIn("the tools file", string(data)); err != nil {
		return nil, err
	}
	return tools.Parse(j.policy.Tools, data, func(module string) ([]byte, error) {
		if !filepath.IsAbs(module) {
			module = filepath.Join(j.policy.Dir, module)
		}
		return j.readShown(ctx, module, tools.MaxModuleSize)
	})
}
