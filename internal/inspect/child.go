package inspect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/fumehood/fumehood/runner"
)

// The limits of a child.
const (
	maxMemory   = 2 << 30
	maxThreads  = 256
	minTaskTime = 10 * time.Second
	maxTaskTime = time.Minute
)

// Child runs tasks in a sandbox, one at a time. Its process starts with the
// first task and stays for the next; after a failure, a new one is started.
type Child struct {
	config runner.Config
	limit  time.Duration

	mu      sync.Mutex
	process *process // nil while there is none
}

// process is one life of a child.
type process struct {
	requests *io.PipeWriter
	replies  *io.PipeReader // fails with the cause of the process's end
	kill     context.CancelCauseFunc
	dead     chan struct{}
}

// NewChild returns a child in the model's tier, which sees the model's workspace
// read-only if there is one. It gets nothing else of the model's: no mount, no
// listener, no exec rule.
func NewChild(model runner.Config) *Child {
	if model.Isolation == runner.VM { // a child runs no code but ours, and so needs no kernel of its own
		model.Isolation = runner.Auto
	}
	return &Child{
		limit: min(max(model.Limits.Time, minTaskTime), maxTaskTime),
		config: runner.Config{
			Isolation: model.Isolation, Workspace: model.Workspace, ReadOnly: true, StateDir: model.StateDir, Hide: model.Hide,
			UnsafeWithoutLandlock: model.UnsafeWithoutLandlock,
			// An overlay's files count as memory.
			Limits: runner.Limits{Memory: maxMemory + model.Limits.Disk, Processes: maxThreads},
			OnEvent: func(event runner.Event) error {
				// Each violation is reported to one sandbox alone, which may be this one.
				if _, ok := event.(runner.Violation); ok && model.OnEvent != nil {
					return model.OnEvent(event)
				}
				return nil
			},
		},
	}
}

// Run sends a task to the child, and kills it unless it answers in time.
func (c *Child) Run(ctx context.Context, task string, in Message) (out Message, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process == nil {
		c.process = start(c.config)
	}
	p := c.process
	ctx, cancel := context.WithTimeoutCause(ctx, c.limit, fmt.Errorf("it did not answer within %s", c.limit))
	defer cancel()
	disarm := context.AfterFunc(ctx, func() { p.kill(context.Cause(ctx)) })
	if err = writeParts(p.requests, []byte(task), in.Value, in.Bulk); err == nil {
		out, err = readMessage(p.replies)
	}
	if err == nil && !json.Valid(out.Value) {
		err = errors.New("its answer is not JSON")
	}
	if inTime := disarm(); err != nil || !inTime {
		c.stop()
	}
	return out, err
}

// Close returns once the child is dead.
func (c *Child) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop()
	return nil
}

func (c *Child) stop() {
	if p := c.process; p != nil {
		p.kill(nil)
		p.replies.Close() // or what it had begun to say would keep its sandbox open
		<-p.dead
	}
	c.process = nil
}

func start(config runner.Config) *process {
	ctx, kill := context.WithCancelCause(context.Background())
	stdin, requests := io.Pipe()
	replies, stdout := io.Pipe()
	p := &process{requests, replies, kill, make(chan struct{})}
	context.AfterFunc(ctx, func() {
		stdin.CloseWithError(context.Cause(ctx))
		stdout.CloseWithError(context.Cause(ctx))
	})
	go func() {
		defer close(p.dead)
		kill(confine(ctx, config, runner.Command{Env: []string{"GOMEMLIMIT=1GiB"}, Stdin: stdin, Stdout: stdout}))
	}()
	return p
}

// confine runs this program as a child, and returns why it ended.
func confine(ctx context.Context, config runner.Config, c runner.Command) error {
	dir, err := os.MkdirTemp(config.StateDir, "inspect-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	self, err := Executable(dir)
	if err != nil {
		return err
	}
	if config.Workspace == nil {
		if config.Workspace, err = emptyWorkspace(ctx, filepath.Join(dir, "empty")); err != nil {
			return err
		}
		defer config.Workspace.Close()
	}
	c.Args, config.Mounts, config.Rules.Allow = []string{self, command}, []runner.Mount{{Source: self}}, []runner.Rule{{self}}
	sandbox, err := runner.New(ctx, config)
	if _, unfit := errors.AsType[*runner.SetupError](err); unfit && config.Isolation == runner.Auto {
		// A command that only publishes has chosen no tier, and works in containers too.
		config.Isolation = runner.Landlock
		sandbox, err = runner.New(ctx, config)
	}
	if err != nil {
		return err
	}
	defer sandbox.Close()
	switch result, err := sandbox.Run(ctx, c); {
	case err != nil:
		return err
	case result.Limit != "":
		return fmt.Errorf("it was stopped at its %s limit", result.Limit)
	default:
		return fmt.Errorf("it ended with status %d", result.Status)
	}
}

func emptyWorkspace(ctx context.Context, dir string) (*runner.Workspace, error) {
	if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
		return nil, err
	}
	return runner.OpenWorkspace(ctx, runner.WorkspaceConfig{Tree: dir, Path: "/workspace"})
}

// Executable returns the path of this program, or of a copy in dir if the
// sandbox's user could not start that: root's sandboxes are another user's.
func Executable(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(self); err == nil && (info.Mode()&0o005 == 0o005 || os.Geteuid() != 0) {
		return self, nil
	}
	program, err := os.ReadFile("/proc/self/exe") // which is there even if its file was removed
	if err != nil {
		return "", err
	}
	self = filepath.Join(dir, "fumehood")
	return self, errors.Join(os.WriteFile(self, program, 0o755), os.Chmod(self, 0o755))
}
