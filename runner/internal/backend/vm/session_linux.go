package vm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/channel"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

const (
	bootTimeout = 2 * time.Minute
	// stopGrace is how long a guest that was told to stop has to send its last events.
	stopGrace    = 3 * time.Second
	maxComplaint = 2 << 10
)

// A session is one machine. It runs in the caller's process, and plays init for it.
type session struct {
	caller, init *wire.Conn
	relay        *wire.Conn // takes orders; nothing is read from it
	reports      *os.File   // what the relay passes on of the guest's
	complaint    chan string
	check        checker
	stopped      atomic.Bool // by the caller

	// ended is closed when every process in QEMU's sandbox is dead.
	ended  chan struct{}
	result wire.Result
	err    error
}

func (s *session) run() {
	defer s.caller.Close()
	defer s.init.Close()
	done, err := s.serve()
	if err != nil {
		done = wire.Message{Kind: wire.Failed, Error: err.Error()}
	}
	_ = s.caller.Send(done) // if it has gone, nobody is left to tell
}

func (s *session) serve() (done wire.Message, err error) {
	build, err := s.caller.Expect(wire.Build)
	if err != nil {
		return done, err
	}
	ready, err := s.boot(build)
	defer osutil.CloseAll(append(ready.Files(), s.reports)...)
	if s.relay != nil {
		defer s.relay.Close()
	}
	if err != nil {
		return done, err
	}
	go s.watchInit()
	go s.obey()
	claimed, err := s.listen(ready)
	s.kill()
	if <-s.ended; s.err != nil {
		return done, s.err
	}
	switch {
	case s.result.Limit != "" && s.check.booted, err != nil && s.stopped.Load():
		claimed = wire.Result{Status: 128 + int(syscall.SIGKILL), Signal: syscall.SIGKILL, Limit: s.result.Limit}
	case errors.Is(err, io.EOF):
		return done, errors.New("the virtual machine ended early: " + cmp.Or(<-s.complaint, "it was killed, or did not boot in time"))
	case err != nil:
		return done, err
	}
	return wire.Message{Kind: wire.Done, Result: claimed}, nil
}

// boot builds QEMU's sandbox and starts the relay in it. It returns init's answer.
func (s *session) boot(build wire.Message) (ready wire.Message, err error) {
	defer osutil.CloseAll(build.Files()...)
	image, err := examine(build.Plan)
	if err != nil {
		return ready, err
	}
	if ready, err = s.init.Call(wire.Message{Kind: wire.Build, Plan: outerPlan(build.Plan)}, build.Files()...); err != nil {
		return ready, fmt.Errorf("building QEMU's sandbox: %w", err)
	}
	var orders *os.File
	if s.relay, orders, err = wire.Pair(); err != nil {
		return ready, err
	}
	reports, reporting, reportsErr := os.Pipe()
	complaints, complaining, complaintsErr := os.Pipe()
	defer osutil.CloseAll(orders, reporting, complaining)
	s.reports, s.complaint, s.ended = reports, make(chan string, 1), make(chan struct{})
	go s.readComplaint(complaints)
	if err := errors.Join(reportsErr, complaintsErr); err != nil {
		return ready, err
	}
	relay := &wire.Command{Args: []string{"/proc/self/fd/0", wire.RoleRelay}, Dir: "/", Env: []string{"GOMAXPROCS=2"}}
	if err := s.init.Send(wire.Message{Kind: wire.Start, Command: relay}, image.program, reporting, complaining, orders); err != nil {
		return ready, err
	}
	// This may be more than a socket holds, and the relay may never read it.
	go s.relay.Send(wire.Message{Kind: wire.Build, Plan: innerPlan(build.Plan, listenerOf(build.Plan, ready))}, image.kernel, image.initramfs) //nolint:errcheck // then the reports end
	return ready, nil
}

// listenerOf returns the address of the caller's listener, if it has one.
func listenerOf(p *wire.Plan, ready wire.Message) []wire.Address {
	if !p.Listen {
		return nil
	}
	sockets := ready.Files()[len(p.Endpoints):]
	if p.NameServer {
		sockets = sockets[1:]
	}
	return []wire.Address{channel.LocalAddress(sockets[0])}
}

func (s *session) readComplaint(from *os.File) {
	defer osutil.CloseAll(from)
	said, _ := io.ReadAll(io.LimitReader(from, maxComplaint))
	s.complaint <- strings.Join(strings.Fields(string(said)), " ")
}

// kill has init end every process in QEMU's sandbox.
func (s *session) kill() { _ = s.init.Send(wire.Message{Kind: wire.Stop}) }

// watchInit waits for the end. QEMU and the relay make no refused call unless
// they have been taken over, so one is passed on like the command's own.
func (s *session) watchInit() {
	defer close(s.ended)
	for {
		m, err := s.init.Receive()
		if err != nil || m.Kind == wire.Done {
			s.result, s.err = m.Result, err
			return
		}
		if a := m.Event.Attempt; a != nil && a.Syscall != "" {
			a.ID = 0
			_ = s.caller.Send(m)
		}
	}
}

// obey passes the caller's orders on. None waits for the relay, which may have
// stopped reading.
func (s *session) obey() {
	orders := make(chan wire.Message, maxQuestions+64)
	defer close(orders)
	go func() {
		for m := range orders {
			_ = s.relay.Send(m, m.Files()...) // if it has gone, the reports end
			osutil.CloseAll(m.Files()...)
		}
	}()
	for {
		m, err := s.caller.Receive()
		if err != nil {
			s.init.Close()
			return
		}
		switch m.Kind {
		case wire.Start:
			s.check.started.Store(true)
		case wire.Answer:
			s.check.questions.Add(-1)
		case wire.Stop:
			s.stopped.Store(true)
			time.AfterFunc(stopGrace, s.kill)
		}
		select {
		case orders <- m:
		default:
			s.kill()
		}
	}
}

// listen passes on what the guest says, as far as that is in order, up to its result.
func (s *session) listen(ready wire.Message) (wire.Result, error) {
	slow := time.AfterFunc(bootTimeout, s.kill)
	defer slow.Stop()
	for reports := channel.New(s.reports); ; {
		m, err := s.check.next(reports)
		switch {
		case err != nil || m.Kind == wire.Done:
			return m.Result, err
		case m.Kind == wire.Ready:
			slow.Stop()
			err = s.caller.Send(ready, ready.Files()...)
		default:
			err = s.caller.Send(m)
		}
		if err != nil {
			return m.Result, err
		}
	}
}
