package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// start is a Command as the stage needs it.
type start struct {
	Args, Env []string
	Dir, Home string
	HomeFiles map[string][]byte
}

// limitReached is the cause with which a limit ends a run's context.
type limitReached Limit

func (l limitReached) Error() string { return string(l) + " limit reached" }

// Run runs the sandbox's one command. It returns when every process in the
// sandbox is dead and their output is written. The end of ctx kills them.
func (s *Sandbox) Run(ctx context.Context, command Command) (Result, error) {
	if len(command.Args) == 0 {
		return Result{}, errors.New("no command to run")
	}
	if s.used.Swap(true) {
		return Result{}, errors.New("a sandbox runs only one command")
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	if limit := s.config.Limits.Time; limit > 0 {
		defer time.AfterFunc(limit, func() { abort(limitReached(LimitTime)) }).Stop()
	}
	streams, err := openStreams(command, s.config.Limits.Output, abort)
	if err != nil {
		return Result{}, err
	}
	_ = s.init.send(message{Kind: msgStart, Start: s.start(command)}, streams.theirs...) // follow finds out why
	closeAll(streams.theirs...)
	over := make(chan struct{})
	defer context.AfterFunc(ctx, func() { s.stop(over) })()

	result, err := s.follow(ctx, abort)
	close(over)
	if err != nil {
		s.init.link.close() // so that nothing is left to hold the streams open
	}
	streams.wait()
	if limit, ok := errors.AsType[limitReached](context.Cause(ctx)); ok {
		result.Limit = cmp.Or(result.Limit, Limit(limit))
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, errors.Join(err, s.addViolations(&result))
}

// stopPatience is how long init has to report the end, once it is told to stop.
const stopPatience = 20 * time.Second

// stop has init kill every process, and kills init if it does not answer.
func (s *Sandbox) stop(over <-chan struct{}) {
	go s.init.send(message{Kind: msgStop}) //nolint:errcheck // follow finds out why
	select {
	case <-over:
	case <-time.After(stopPatience):
		s.init.link.close()
		_ = s.init.cmd.Process.Kill()
	}
}

func (s *Sandbox) start(c Command) *start {
	paths := s.plan.Paths
	st := &start{Args: c.Args, Env: slices.Clone(c.Env), Dir: c.Dir, Home: paths.Home, HomeFiles: c.HomeFiles}
	if !filepath.IsAbs(st.Dir) {
		st.Dir = filepath.Join(paths.Workspace, st.Dir)
	}
	for _, v := range [][2]string{{"HOME", paths.Home}, {"TMPDIR", paths.Temp}, {"PWD", st.Dir}, {"PATH", cmp.Or(s.config.Path, "/usr/local/bin:/usr/bin:/bin")}} {
		if _, ok := lookupEnv(st.Env, v[0]); !ok {
			st.Env = append(st.Env, v[0]+"="+v[1])
		}
	}
	if s.plan.State != "" { // git stops at a file that exists and cannot be read
		st.Env = append(st.Env, "GIT_CONFIG_NOSYSTEM=1")
	}
	return st
}

func lookupEnv(env []string, name string) (string, bool) {
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// follow passes on init's events and questions until it reports the end.
func (s *Sandbox) follow(ctx context.Context, abort context.CancelCauseFunc) (Result, error) {
	var questions sync.WaitGroup
	defer questions.Wait()
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	for {
		m, err := s.init.receive()
		if err != nil {
			return Result{}, err
		}
		switch m.Kind {
		case msgDone:
			return m.Result, nil
		case msgAsk:
			questions.Go(func() {
				request := m.Event.(Exec)
				_ = s.init.send(message{Kind: msgAnswer, ID: request.ID, Yes: s.config.Ask != nil && s.config.Ask(ctx, request)})
			})
		case msgEvent:
			if err := s.report(m.Event); err != nil {
				abort(err)
			}
		}
	}
}

func (s *Sandbox) report(event Event) error {
	if v, ok := event.(Violation); ok && !s.config.Workspace.remember(v) {
		return nil
	}
	if s.config.OnEvent == nil {
		return nil
	}
	return s.config.OnEvent(event)
}

func (s *Sandbox) addViolations(result *Result) (err error) {
	if result.Violations, err = s.config.Workspace.violations(); err != nil {
		return fmt.Errorf("checking the overlay for forbidden changes: %w", err)
	}
	for _, v := range result.Violations {
		err = errors.Join(err, s.report(v))
	}
	return err
}
