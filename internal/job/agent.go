package job

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/redact"
	"github.com/fumehood/fumehood/runner"
)

// runAgent returns once every process of the sandbox, and of its tools, is dead.
func (j *job) runAgent(ctx context.Context) error {
	stdout, stderr := j.logStream("stdout", j.Log.Out), j.logStream("stderr", j.Log.Err)
	command, err := j.command(ctx, stdout, stderr)
	if err != nil {
		return err
	}
	if err := j.refuseSecretsInCommand(command.Args, command.Env, command.HomeFiles); err != nil {
		return err
	}
	outbox := j.sandbox.Outbox()
	if err := cmp.Or(outbox.Mkdir("files", 0o777), outbox.Chmod("files", 0o777)); err != nil {
		return err
	}
	time.AfterFunc(j.policy.Timeout, j.Log.GiveUpOnStall) // a reader that stalls must not outlast the limit
	j.cancelled.running.Store(j.sandbox)
	j.ended, err = j.sandbox.Run(ctx, command)
	j.cancelled.running.Store(nil)
	if err = cmp.Or(err, j.closeBroker(), stdout.Close(), stderr.Close()); err != nil {
		return err
	}
	switch {
	case len(j.ended.Violations) > 0:
		return blockedBy(j.ended.Violations[0])
	case j.ended.Limit != "":
		return j.limitError(j.ended.Limit)
	}
	return nil
}

func blockedBy(v runner.Violation) error { return blocked("%w", v) }

func (j *job) limitError(limit runner.Limit) error {
	l := j.config.Limits
	mib := func(bytes int64) string { return fmt.Sprintf("%.4g MiB", float64(bytes)/(1<<20)) }
	if limit == runner.LimitOutbox {
		return overLimit("the outbox grew beyond %s; leave less in it", mib(outboxSize))
	}
	return overLimit("the command was stopped at the limit %s; raise it if the work needs more", map[runner.Limit]string{
		runner.LimitTime: fmt.Sprint("timeout of ", l.Time), runner.LimitMemory: "max-memory of " + mib(l.Memory), runner.LimitDisk: "max-disk of " + mib(l.Disk),
		runner.LimitProcesses: fmt.Sprint("max-procs of ", l.Processes), runner.LimitOutput: "max-output of " + mib(l.Output),
	}[limit])
}

// logStream returns the way from one of the sandbox's streams to the log (P4).
func (j *job) logStream(name string, show func(redact.Text) error) *redact.Writer {
	return j.Redactor.NewTextWriter(func(text redact.Text) error {
		j.screen.RLock()
		defer j.screen.RUnlock()
		return errors.Join(j.logFile.Out(text), show(text))
	}, j.recordMasks(name))
}

func (j *job) command(ctx context.Context, stdout, stderr *redact.Writer) (c runner.Command, err error) {
	paths := j.sandbox.Paths()
	c = runner.Command{Args: slices.Clone(j.Command), Dir: j.checkout.Subdir, Stdout: stdout, Stderr: stderr, HomeFiles: map[string][]byte{}}
	if c.Env, err = j.environment(paths, j.git.Env, j.stepEnvironment(paths), j.broker.Env(j.sandbox.Listener().Addr().String())); err != nil {
		return c, err
	}
	for name, content := range j.broker.HomeFiles() {
		c.HomeFiles[name] = []byte(content)
	}
	if j.Stdin != nil && j.policy.Agent == "" {
		c.Stdin = j.checkedInput("the standard input", j.Stdin)
	}
	switch {
	case j.Step != nil:
		c.Args = Bash(path.Join(paths.Context, scriptName))
	case j.policy.Agent != "":
		return j.presetCommand(ctx, c)
	case trust.Within(c.Args[0], j.workTree.Dir): // it has moved, with the snapshot
		c.Args[0] = path.Join(paths.Workspace, filepath.Clean(c.Args[0])[len(j.workTree.Dir):])
	}
	return c, nil
}

func (j *job) presetCommand(ctx context.Context, c runner.Command) (runner.Command, error) {
	prompt := j.policy.Prompt
	if name := j.policy.PromptFile; name != "" {
		text, err := j.readShown(ctx, name, maxTrustedFile)
		if err == nil {
			text, err = textfile.Decode(text)
		}
		if err == nil && len(bytes.TrimSpace(text)) == 0 {
			err = errors.New("it is empty; write the prompt in it, or leave the setting out")
		}
		if err != nil {
			return c, j.blame("prompt-file", name, err)
		}
		prompt = string(text)
	}
	paths := j.sandbox.Paths()
	launch, err := j.preset.Launch(agents.Setup{
		Program: j.installed.Program, Prompt: prompt, Args: j.policy.AgentArgs, Workspace: paths.Workspace, Home: paths.Home,
		Env: append(c.Env, "TMPDIR="+paths.Temp),
	})
	if err != nil {
		return c, err
	}
	if err := cmp.Or(j.refuseSecretsIn("the prompt", launch.Stdin), j.checkShell(ctx, launch.Check)); err != nil {
		return c, err
	}
	for name, content := range launch.Files {
		c.HomeFiles[name] = []byte(content)
	}
	j.transcript = j.preset.Transcript(c.Stdout)
	c.Args, c.Env, c.Dir, c.Stdin, c.Stdout = launch.Argv, launch.Env, launch.Dir, strings.NewReader(launch.Stdin), j.transcript
	return c, nil
}

// checkShell tries the agent's shell, since an agent without one answers all the same.
func (j *job) checkShell(ctx context.Context, check []string) error {
	if len(check) == 0 {
		return nil
	}
	config := j.config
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
