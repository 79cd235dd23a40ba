package session

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/internal/tools"
	"github.com/fumehood/fumehood/runner"
)

// openTools returns nil without typed tools.
func (s *session) openTools(ctx context.Context, box sandbox) (*tools.Server, error) {
	if s.plan.Policy.Tools == "" {
		return nil, nil
	}
	declared, err := s.readTools(ctx)
	if err != nil {
		return nil, s.plan.Policy.Blame("tools", err)
	}
	paths := box.Paths()
	env, err := s.environment(runner.Paths{Context: paths.Context}, s.git.Env)
	if err != nil {
		return nil, err
	}
	cacheIn := s.subject.StoreDir
	if s.plan.Boundary.Locate(cacheIn).Untrusted() { // unlike an object, compiled code cannot be verified
		cacheIn = s.subject.WorkDir
	}
	config := tools.Config{
		Tools: declared, Sandbox: box.model, Env: env, WorkspacePath: paths.Workspace, Overlay: s.hasOverlay(), CacheDir: filepath.Join(cacheIn, "wasm"),
		Ask: func(ctx context.Context, c tools.Call) bool {
			return s.approve(ctx, question{Kind: "tool", Tool: c.Tool, Args: c.Args})
		},
	}
	if s.subject.Pull != nil {
		config.Description = s.subject.Pull.Title + "\n\n" + s.subject.Pull.Body
		if config.Diff, err = os.ReadFile(s.subject.Change.Diff); err != nil {
			return nil, err
		}
	}
	// Calls come one at a time, so the next call's number is that of the sandbox at work.
	var calls atomic.Int64
	source := func() string { return fmt.Sprint("call ", calls.Load()+1) }
	config.Sandbox.OnEvent = func(event runner.Event) error {
		if v, ok := event.(runner.Violation); ok {
			defer s.rec.Abort(record.Blocked("%w", v))
		}
		return s.sandboxEvents(source())(event)
	}
	if s.plan.Policy.Prove {
		prover, err := s.newProver(box)
		if err != nil {
			return nil, err
		}
		config.TryProof = func(ctx context.Context, proof review.Proof) (review.Trial, error) {
			own := *prover // whose time is the agent's, and not that of the proofs
			return own.Try(ctx, source(), proof)
		}
	}
	config.OnCall = func(c tools.Call) error {
		defer calls.Add(1)
		e := audit.Event{
			Kind: audit.Tool, Subject: c.Tool, Source: source(), Args: c.Args, Input: string(c.Params), Output: c.Output,
			Decision: string(c.Outcome), Duration: c.Duration,
		}
		if c.Alert != nil {
			alert := map[tools.AlertKind]audit.AlertKind{tools.StaleRead: audit.StaleRead, tools.LinkOut: audit.EscapingLink}[c.Alert.Kind]
			s.rec.Add(audit.Event{Kind: audit.Change, Alert: alert, Subject: c.Alert.Path, Source: source()})
		}
		return s.rec.AddOrStop(e)
	}
	server, err := tools.New(ctx, config)
	if err == nil {
		s.rec.AtExit(func() error { server.Close(); return nil })
	}
	return server, err
}

func (s *session) readTools(ctx context.Context) ([]tools.Tool, error) {
	data, err := s.plan.ReadShown(ctx, s.plan.Policy.Tools, tools.MaxFileSize)
	if err != nil {
		return nil, err
	}
	if err := s.plan.Secrets.RefuseText("the tools file", string(data)); err != nil {
		return nil, err
	}
	return tools.Parse(s.plan.Policy.Tools, data, func(module string) ([]byte, error) {
		if !filepath.IsAbs(module) {
			module = filepath.Join(s.plan.Policy.Dir, module)
		}
		return s.plan.ReadShown(ctx, module, tools.MaxModuleSize)
	})
}
