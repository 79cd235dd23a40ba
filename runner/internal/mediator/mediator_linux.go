package mediator

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/wire"
)

// maxPending bounds the calls in progress; each may block one of our threads.
const maxPending = 256

// Config says what a sandbox may do.
type Config struct {
	Port     int      // of 127.0.0.1, that it may connect to, or 0
	Listen   bool     // whether it may run servers of its own
	Writable []string // directories, free of links, whose contents' metadata it may change

	// Refused is told of each attempt to connect beyond loopback. It may be
	// called from several goroutines at once.
	Refused func(tid int, to wire.Address)
}

// Calls are the system calls that [Serve] makes, besides those of a tracer.
var Calls = []uint32{
	unix.SYS_SOCKET, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_CONNECT, unix.SYS_ACCEPT4, unix.SYS_GETSOCKNAME, unix.SYS_GETSOCKOPT, unix.SYS_PPOLL,
	unix.SYS_OPENAT2, unix.SYS_FCHMODAT, unix.SYS_UTIMENSAT, unix.SYS_MKNODAT, unix.SYS_PIDFD_OPEN, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_GETPGID,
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
