package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/runner"
)

// program is a declared tool, ready to be called.
type program struct {
	Tool
	server  *Server
	sandbox runner.Config
	prefix  []string // what runs the tool's arguments, if they are not a command
}

func (s *Server) prepare(ctx context.Context, t Tool) (*program, error) {
	p := &program{Tool: t, server: s, sandbox: s.config.Sandbox}
	limits := &p.sandbox.Limits
	limits.Time = t.timeout
	if t.module != nil {
		return p, p.prepareWasm(ctx, s.config.CacheDir)
	}
	if t.memory > 0 { // a tool may lower the run's limit, never raise it
		limits.Memory = min(t.memory, cmp.Or(limits.Memory, t.memory))
	}
	return p, nil
}

func (p *program) call(ctx context.Context, c *Call) (string, error) {
	config := p.server.config
	vs, err := p.params.check(c.Params, config.WorkspacePath)
	if err != nil {
		return "", err
	}
	if c.Args, err = expand(p.run, vs); err != nil {
		return "", err
	}
	words := slices.Concat(c.Args, slices.Collect(maps.Values(vs))) // a string or the operator's own argument can name a file too
	named := pathsAmong(words, config.WorkspacePath, config.WorkspacePath)
	if err := p.checkFiles(vs, named); err != nil {
		return "", err
	}
	if p.ask && (config.Ask == nil || !config.Ask(ctx, *c)) {
		return "", errors.New("this tool needs approval, which this call did not get; go on without it")
	}
	var output excerpt
	command := runner.Command{Args: slices.Concat(p.prefix, c.Args), Env: config.Env, Stdout: &output, Stderr: &output}
	sandbox, shown := p.sandbox, p.server.files.watch(named)
	sandbox.OnEvent = func(event runner.Event) error {
		shown.note(event)
		return p.sandbox.OnEvent(event)
	}
	result, err := p.server.runSandboxed(ctx, sandbox, command)
	shown.remember(output.String())
	failure := ending(result, err, sandbox.Limits)
	if failure == "" {
		return cmp.Or(output.String(), "[no output]"), nil
	}
	c.Outcome = Failed
	return strings.TrimLeft(strings.TrimRight(output.String(), "\n")+"\n["+failure+"]", "\n"), nil
}

// checkFiles checks the paths among the values, and that nothing which the call
// names is stale.
func (p *program) checkFiles(vs values, named []string) error {
	files := p.server.files
	for _, name := range named {
		if err := files.checkFresh(name); err != nil {
			return err
		}
	}
	for _, param := range p.params {
		if param.kind == pathKind {
			if err := files.checkPath(vs[param.name], param.mayBeAbsent); err != nil {
				return fmt.Errorf("%s: %w", param.name, err)
			}
		}
	}
	return nil
}

// ending says what went wrong with a run, or nothing.
func ending(result runner.Result, err error, limits runner.Limits) string {
	switch {
	case err != nil:
		return "the tool's sandbox failed: " + err.Error()
	case len(result.Violations) > 0:
		return "the run is blocked: " + result.Violations[0].Error()
	case result.Limit == runner.LimitTime:
		return fmt.Sprintf("stopped at the tool's time limit of %s", limits.Time)
	case result.Limit != "":
		return fmt.Sprintf("stopped at the %s limit", result.Limit)
	case result.Status != 0:
		return fmt.Sprintf("exit status %d", result.Status)
	}
	return ""
}

// runSandboxed returns only when every process of the command is dead.
func (s *Server) runSandboxed(ctx context.Context, config runner.Config, command runner.Command) (runner.Result, error) {
	if s.spare == nil {
		s.spare = runner.NewSpare(config.Isolation)
	}
	config.Spare, s.spare = s.spare, s.spare.Next() // for the next call
	defer config.Spare.Close()
	sandbox, err := runner.New(ctx, config)
	if err != nil {
		return runner.Result{}, err
	}
	result, err := sandbox.Run(ctx, command)
	return result, errors.Join(err, sandbox.Close())
}
