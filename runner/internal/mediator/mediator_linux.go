package mediator

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// maxPending bounds the calls in progress; each may block one of our threads.
const maxPending = 256

// Config says what a sandbox may do.
type Config struct {
	Ports    []int    // ports of 127.0.0.1 that it may connect to
	Listen   bool     // whether it may run servers of its own
	Writable []string // directories, free of links, whose contents' metadata it may change

	// Refused is told of each attempt to reach beyond the sandbox. It may be
	// called from several goroutines at once.
	Refused func(Refusal)
}

// A Refusal is a call that aimed beyond the sandbox.
type Refusal struct {
	PID     int
	Syscall string
	Target  string // an address
}

type mediator struct {
	Config
	sockets  sockets
	metadata map[uint32]metadataCall
}

// Serve answers the calls that arrive on the listener of [Filter],
// until no process is left under the filter. The process that serves must be
// the tracer of all of them, since that is how it tells them from outsiders.
func Serve(listener int, config Config) error {
	m := &mediator{Config: config, sockets: newSockets(), metadata: metadataCalls()}
	pending := make(chan struct{}, maxPending)
	for {
		c, err := receive(listener)
		if errors.Is(err, errNoCallers) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("receiving a system call: %w", err)
		}
		pending <- struct{}{}
		go func() {
			c.reply(m.handle(c))
			<-pending
		}()
	}
}

// handle makes or refuses the call. A nil error is the result 0.
func (m *mediator) handle(c *call) error {
	switch c.Number {
	case unix.SYS_SOCKET:
		return m.socket(c)
	case unix.SYS_BIND:
		return m.bind(c)
	case unix.SYS_LISTEN:
		return m.listen(c)
	case unix.SYS_CONNECT:
		return m.connect(c)
	case unix.SYS_KILL:
		return kill(c)
	case unix.SYS_TKILL:
		return killThread(c, c.int(0), c.int(1))
	case unix.SYS_TGKILL:
		if c.isOwnProcess(c.int(0)) {
			return errContinue
		}
		return killThread(c, c.int(1), c.int(2))
	case unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO:
		if c.isOwnProcess(c.int(0)) {
			return errContinue
		}
		return unix.EPERM
	}
	if arg, ok := schedulingCalls()[c.Number]; ok {
		return schedule(c.int(arg))
	}
	return m.changeMetadata(c)
}

func (m *mediator) refuse(c *call, syscall, target string) {
	if caller, err := inspect(int(c.TID)); err == nil && m.Refused != nil {
		m.Refused(Refusal{PID: caller.pid, Syscall: syscall, Target: target})
	}
}
