package runner

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Sandbox is a place for one command to run. Close it afterwards.
type Sandbox struct {
	config   Config
	plan     *wire.Plan
	tier     Isolation
	init     *backend.Process
	cgroup   string // that init has made
	listener net.Listener
	sockets  Sockets
	outbox   *os.Root
	used     atomic.Bool
	emptied  atomic.Bool // init has reported that every process is dead
	close    func() error
}

// New builds a sandbox, with every layer in force. If the machine does not
// allow that, the error is a [*SetupError].
func New(ctx context.Context, config Config) (*Sandbox, error) {
	tier, err := config.Isolation.backend()
	if err == nil {
		err = config.check(tier.Traits())
	}
	if err != nil {
		return nil, err
	}
	s := &Sandbox{config: config}
	s.close = sync.OnceValue(s.release)

	// The plan is made while init starts up.
	plan := sync.OnceValues(func() (*wire.Plan, error) { return config.plan(tier) })
	go plan() //nolint:errcheck // asked for again below
	init, err := config.Isolation.start(ctx, wire.RoleInit, config.Spare, func(init *backend.Process, tier Isolation) error {
		p, err := plan()
		if err != nil {
			return nil // no fault of the tier's
		}
		s.tier, p.Tier, p.Owner = tier, string(tier), init.Owner
		return s.build(init, p)
	})
	var planErr error
	s.init = init
	if s.plan, planErr = plan(); planErr != nil {
		err = planErr
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sandbox) build(init *backend.Process, p *wire.Plan) error {
	var overlay []*os.File
	if p.Overlay {
		files, borrowed, err := s.config.Workspace.lend(p)
		defer osutil.CloseAll(borrowed...)
		if err != nil {
			return err
		}
		overlay = files
	}
	ready, err := init.Call(wire.Message{Kind: wire.Build, Plan: p}, overlay...)
	if err != nil {
		return err
	}
	s.cgroup = ready.Cgroup
	files := ready.Files()
	defer osutil.CloseAll(files...)
	if files, err = s.sockets.adopt(s.config.Network, files); err != nil {
		return err
	}
	if p.Listen {
		if s.listener, err = net.FileListener(files[0]); err != nil {
			return err
		}
		files = files[1:]
	}
	if p.OutboxSize > 0 {
		s.outbox, err = osutil.Root(files[0])
	}
	return err
}

// Isolation returns the tier in use, which is never Auto.
func (s *Sandbox) Isolation() Isolation { return s.tier }

// HasLandlock is false if Config.UnsafeWithoutLandlock took effect.
func (s *Sandbox) HasLandlock() bool { return !s.plan.NoLandlock }

// Paths returns the sandbox's directories.
func (s *Sandbox) Paths() Paths { return Paths(s.plan.Paths) }

// Listener returns a TCP listener on the sandbox's loopback, the command's only
// way to reach anything, or nil unless Config.Listen asked for one.
func (s *Sandbox) Listener() net.Listener { return s.listener }

// Outbox returns the directory at [Paths.Outbox], or nil without one. Read it
// once Run has returned, and take all that is in it to be hostile.
func (s *Sandbox) Outbox() *os.Root { return s.outbox }

// Signal sends sig to the command's process group.
func (s *Sandbox) Signal(sig syscall.Signal) error {
	if !s.used.Load() {
		return errors.New("the command has not started")
	}
	return s.init.Send(wire.Message{Kind: wire.Signal, Signal: sig})
}

// Close kills the sandbox and frees all that it holds.
func (s *Sandbox) Close() error { return s.close() }

// removeCgroup does what init would have done, had it not been killed.
func (s *Sandbox) removeCgroup() {
	for range 100 {
		if s.cgroup == "" || !errors.Is(syscall.Rmdir(s.cgroup), syscall.EBUSY) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *Sandbox) release() error {
	if s.emptied.Load() { // the kernel takes a while over init's namespaces, and nothing depends on that
		s.config.Workspace.leaving.Go(s.init.Close)
	} else if s.init != nil {
		s.init.Close()
		s.removeCgroup()
	}
	s.sockets.close()
	if s.listener != nil {
		s.listener.Close()
	}
	if s.outbox != nil {
		s.outbox.Close()
	}
	return osutil.RemoveTree(s.plan.State)
}
