package session

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/subject"
	"github.com/fumehood/fumehood/runner"
)

// Bash returns the command that runs bash as the runner does for "shell: bash".
func Bash(args ...string) []string {
	return append([]string{"bash", "--noprofile", "--norc", "-eo", "pipefail"}, args...)
}

// command returns what is to run, with no secret in it. The transcript, which
// takes an agent preset's output, is nil for any other command.
func (s *session) command(ctx context.Context, box sandbox, b *broker.Broker, stdout, stderr io.Writer) (c runner.Command, transcript *agents.Transcript, err error) {
	paths := box.Paths()
	c = runner.Command{Args: slices.Clone(s.plan.Command), Dir: s.subject.Checkout.Subdir, Stdout: stdout, Stderr: stderr, HomeFiles: map[string][]byte{}}
	trust, err := s.trustBroker(paths, b)
	if err != nil {
		return c, nil, err
	}
	if c.Env, err = s.environment(paths, s.git.Env, trust, s.stepEnvironment(paths), s.scratchEnvironment(), b.Env(box.Listener().Addr().String())); err != nil {
		return c, nil, err
	}
	for name, content := range b.HomeFiles() {
		c.HomeFiles[name] = []byte(content)
	}
	if s.plan.Stdin != nil && s.task.Agent == nil && s.subject.Action == nil {
		c.Stdin = s.plan.Secrets.Filter("the standard input", s.plan.Stdin)
	}
	prompt, err := s.writePrompt(ctx, box)
	if err != nil {
		return c, nil, err
	}
	switch {
	case s.plan.Mode == plan.Step:
		c.Args = Bash(path.Join(paths.Context, subject.ScriptName))
		s.carryVariables(&c, paths)
	case s.subject.Action != nil:
		if c, err = s.actionCommand(c, box.self); err != nil {
			return c, nil, err
		}
	case s.task.Agent != nil:
		if c, err = s.presetCommand(ctx, box, c, prompt); err != nil {
			return c, nil, err
		}
		transcript = s.task.Agent.Transcript(stdout)
		c.Stdout = transcript
	case filepath.IsAbs(c.Args[0]):
		b := s.plan.Boundary
		if program := b.Locate(c.Args[0]); program.Untrusted() { // it has moved, with the snapshot
			name, _ := filepath.Rel(b.Dir, program.String()) // both are absolute
			c.Args[0] = path.Join(paths.Workspace, c.Dir, name)
		}
	}
	return c, transcript, s.refuseSecrets(c)
}

func (s *session) presetCommand(ctx context.Context, box sandbox, c runner.Command, prompt string) (runner.Command, error) {
	paths := box.Paths()
	launch, err := s.task.Agent.Launch(agents.Setup{
		Program: s.task.Agent.Program, Prompt: prompt, Model: s.plan.Policy.Model, Args: s.plan.Policy.AgentArgs, Workspace: paths.Workspace, Home: paths.Home,
		Env: append(c.Env, "TMPDIR="+paths.Temp),
	})
	if err != nil {
		return c, err
	}
	for name, content := range launch.Files {
		c.HomeFiles[name] = []byte(content)
	}
	c.Args, c.Env, c.Dir, c.Stdin = launch.Argv, launch.Env, launch.Dir, strings.NewReader(launch.Stdin)
	return c, checkShell(ctx, box.model, launch.Check)
}

// checkShell tries the agent's shell, since an agent without one answers all the same.
func checkShell(ctx context.Context, config runner.Config, check []string) error {
	if len(check) == 0 {
		return nil
	}
	config.Rules.Ask = nil
	sandbox, err := runner.New(ctx, config)
	if err != nil {
		return err
	}
	defer sandbox.Close()
	var said bytes.Buffer
	result, err := sandbox.Run(ctx, runner.Command{Args: check, Stdout: &said, Stderr: &said})
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("the agent's shell does not work in the sandbox (exit status %d: %s); install bash and do not deny it, or use tools", result.Status, bytes.TrimSpace(said.Bytes()))
	}
	return err
}

// refuseSecrets checks all that the command is started with.
func (s *session) refuseSecrets(c runner.Command) error {
	for _, variable := range c.Env {
		name, _, _ := strings.Cut(variable, "=")
		if err := s.plan.Secrets.RefuseText("the variable "+name, variable); err != nil {
			return err
		}
	}
	for name, content := range c.HomeFiles {
		if err := s.plan.Secrets.RefuseText("the agent's file "+name, string(content)); err != nil {
			return err
		}
	}
	return s.plan.Secrets.RefuseText("the command line", strings.Join(c.Args, "\n"))
}
