package runner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
)

// Sandbox is a place for one command to run. Close it afterwards.
type Sandbox struct {
	config   Config
	plan     *plan
	init     *helper
	listener net.Listener
	outbox   *os.Root
	used     atomic.Bool
	close    func() error
}

// New builds a sandbox, with every layer in force. If the machine does not
// allow that, the error is a [*SetupError].
func New(ctx context.Context, config Config) (*Sandbox, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	s := &Sandbox{config: config}
	s.close = sync.OnceValue(s.release)

	// The plan is made while init starts up.
	plan := sync.OnceValues(config.plan)
	go plan() //nolint:errcheck // asked for again below
	init, err := withHelper(ctx, config.Isolation, roleInit, config.Spare, func(h *helper) error {
		p, err := plan()
		if err != nil {
			return nil // no fault of the tier's
		}
		return s.build(h, p)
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

func (s *Sandbox) build(h *helper, p *plan) error {
	p.Owner = h.owner
	var layers []*os.File
	if p.Overlay {
		mount, err := s.config.Workspace.mount(p.ReadOnly)
		if err != nil {
			return err
		}
		defer mount.Close()
		layers = []*os.File{mount, s.config.Workspace.upperDir}
	}
	ready, err := h.call(message{Kind: msgBuild, Plan: p}, layers...)
	if err != nil {
		return err
	}
	files := ready.files
	defer closeAll(files...)
	if p.Listen {
		if s.listener, err = net.FileListener(files[0]); err != nil {
			return err
		}
		files = files[1:]
	}
	if p.OutboxSize > 0 {
		s.outbox, err = rootOn(files[0])
	}
	return err
}

// rootOn opens a directory that has no path here.
func rootOn(dir *os.File) (*os.Root, error) { return os.OpenRoot(fdPath(dir)) }

func fdPath(f *os.File) string { return fmt.Sprint("/proc/self/fd/", f.Fd()) }

// Isolation returns the tier in use, which is never Auto.
func (s *Sandbox) Isolation() Isolation { return s.init.tier }

// Paths returns the sandbox's directories.
func (s *Sandbox) Paths() Paths { return s.plan.Paths }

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
	return s.init.send(message{Kind: msgSignal, Signal: sig})
}

// Close kills the sandbox and frees all that it holds.
func (s *Sandbox) Close() error { return s.close() }

func (s *Sandbox) release() error {
	if s.init != nil {
		s.init.close()
	}
	if s.listener != nil {
		s.listener.Close()
	}
	if s.outbox != nil {
		s.outbox.Close()
	}
	if s.plan == nil {
		return nil
	}
	return s.plan.removeState()
}
