package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/fumehood/fumehood/runner/internal/order"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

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
	_ = s.init.Send(wire.Message{Kind: wire.Start, Command: s.command(command)}, streams.theirs...) // follow finds out why
	osutil.CloseAll(streams.theirs...)
	over := make(chan struct{})
	defer context.AfterFunc(ctx, func() { s.stop(over) })()

	result, err := s.follow(ctx, abort, streams.leader)
	close(over)
	if err != nil {
		s.init.Conn.Close() // so that nothing is left to hold the streams open
	}
	streams.wait()
	if limit, ok := errors.AsType[limitReached](context.Cause(ctx)); ok {
		result.Limit = cmp.Or(result.Limit, Limit(limit))
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, errors.Join(err, s.addViolations(&result))
}

// stopTimeout is how long init has to report the end, once it is told to stop.
const stopTimeout = 20 * time.Second

// stop has init kill every process, and kills init if it does not answer.
func (s *Sandbox) stop(over <-chan struct{}) {
	go s.init.Send(wire.Message{Kind: wire.Stop}) //nolint:errcheck // follow finds out why
	select {
	case <-over:
	case <-time.After(stopTimeout):
		s.init.Conn.Close()
		_ = s.init.Cmd.Process.Kill()
	}
}

func (s *Sandbox) command(c Command) *wire.Command {
	paths := s.plan.Paths
	st := &wire.Command{Args: c.Args, Env: slices.Clone(c.Env), Dir: c.Dir, Home: paths.Home, HomeFiles: c.HomeFiles}
	if !filepath.IsAbs(st.Dir) {
		st.Dir = filepath.Join(paths.Workspace, st.Dir)
	}
	for _, v := range [][2]string{{"HOME", paths.Home}, {"TMPDIR", paths.Temp}, {"PWD", st.Dir}, {"PATH", cmp.Or(s.config.Path, "/usr/local/bin:/usr/bin:/bin")}} {
		if _, ok := osutil.LookupEnv(st.Env, v[0]); !ok {
			st.Env = append(st.Env, v[0]+"="+v[1])
		}
	}
	st.Env = append(st.Env, s.plan.Env...)
	return st
}

// follow passes on init's events and questions until it reports the end.
func (s *Sandbox) follow(ctx context.Context, abort context.CancelCauseFunc, stdout *order.Leader) (Result, error) {
	var questions sync.WaitGroup
	defer questions.Wait()
	ctx, withdraw := context.WithCancel(ctx)
	defer withdraw()
	for {
		m, err := s.init.Receive()
		if err != nil {
			return Result{}, err
		}
		switch m.Kind {
		case wire.Done:
			s.emptied.Store(true)
			return Result{Status: m.Result.Status, Signal: m.Result.Signal, Limit: Limit(m.Result.Limit)}, nil
		case wire.Ask:
			questions.Go(func() {
				request := eventOf(m.Event).(Exec)
				_ = s.init.Send(wire.Message{Kind: wire.Answer, ID: request.ID, Yes: s.config.Ask != nil && s.config.Ask(ctx, request)})
			})
		case wire.Report:
			if m.Event.Exec != nil {
				stdout.CatchUp()
			}
			if err := s.report(eventOf(m.Event)); err != nil {
				abort(err)
			}
		}
	}
}

func eventOf(event wire.Event) Event {
	switch e, a := event.Exec, event.Attempt; {
	case e != nil:
		return Exec{e.ID, e.Parent, e.PID, time.Unix(0, e.Time), e.File, e.Script, e.Args, e.Dir, Verdict(e.Verdict), e.Reason}
	case event.Exit != nil:
		return Exit(*event.Exit)
	case event.Violation != nil:
		return Violation(*event.Violation)
	case a.Syscall != "":
		return RefusedSyscall{a.ID, a.File, a.Syscall}
	default:
		return NetworkAttempt{a.ID, a.File, netip.AddrPortFrom(netip.AddrFrom16(a.Address.IP).Unmap(), a.Address.Port).String()}
	}
}

func (s *Sandbox) report(event Event) error {
	if v, ok := event.(Violation); ok && !s.config.Workspace.remember(v) {
		return nil
	}
	if a, ok := event.(NetworkAttempt); s.config.OnEvent == nil || ok && s.config.Network.serves(a.Address) {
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
