// Package relay runs QEMU, and does in QEMU's sandbox what the command asks for
// in the guest: it writes the output, connects to the broker and fills the outbox.
// So it can do nothing that a command in a usual sandbox could not.
package relay

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/channel"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

type relay struct {
	guest, reports *channel.Conn
	streams        *channel.Streams
	outbox         channel.Files
	output         atomic.Pointer[[3]*os.File] // the command's streams, once it starts
	lookUps        chan struct{}
	booted         bool
	dial           func(kind int, to *unix.SockaddrInet4) (channel.Socket, error)
}

func newRelay(guest, reports *channel.Conn) *relay {
	return &relay{guest: guest, reports: reports, streams: channel.NewStreams(guest), lookUps: make(chan struct{}, maxLookUps), dial: dial}
}

// Run takes orders on descriptor 3, and reports on stdout.
func Run() error {
	unix.CloseOnExec(3)
	caller := wire.NewConn(os.NewFile(3, "socket"))
	build, err := caller.Expect(wire.Build)
	if err != nil {
		return err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	var console lastWords
	qemu := exec.Command(build.Plan.VM.QEMU[0], build.Plan.VM.QEMU[1:]...)
	qemu.Env, qemu.Stdout, qemu.Stderr = []string{}, &console, &console
	qemu.ExtraFiles = append(build.Files(), os.NewFile(uintptr(pair[1]), "channel"))
	if err := qemu.Start(); err != nil {
		return err
	}
	osutil.CloseAll(qemu.ExtraFiles...)

	r := newRelay(channel.New(channel.NewSocket(pair[0])), channel.New(os.Stdout))
	if build.Plan.OutboxSize > 0 {
		if r.outbox.Root, err = os.OpenRoot(build.Plan.Paths.Outbox); err != nil {
			return err
		}
	}
	go r.obey(build, caller)
	if err = r.listen(); !errors.Is(err, io.EOF) {
		return err
	}
	if _ = qemu.Wait(); r.booted { // and the console may have been the command's
		return fmt.Errorf("its kernel stopped before the command did (QEMU's %s)", qemu.ProcessState)
	}
	return fmt.Errorf("it did not boot (QEMU's %s): %s", qemu.ProcessState, console)
}

// obey passes the orders on, until the caller or the guest has gone.
func (r *relay) obey(m wire.Message, caller *wire.Conn) {
	for err := error(nil); err == nil; m, err = caller.Receive() {
		if m.Kind != wire.Start {
			r.order(m)
		} else if err := r.start(m); err != nil {
			_ = r.reports.Send(channel.Frame{Kind: channel.Said, Said: channel.Message{Kind: wire.Failed}, Data: err.Error()})
			return
		}
	}
}

func (r *relay) order(m wire.Message) {
	_ = r.guest.Send(channel.Frame{Kind: channel.Order, Data: string(wire.Encode(nil, m))}) // if it has gone, listen says why
}

// start says Yes if stdout and stderr are one pipe, so that the guest's are too.
func (r *relay) start(m wire.Message) error {
	files := [3]*os.File(m.Files())
	stdout, _ := files[1].Stat()
	stderr, _ := files[2].Stat()
	m.Yes = os.SameFile(stdout, stderr)
	join, err := r.streams.Add(channel.Stdin)
	if err == nil && r.outbox.Root != nil {
		err = r.guest.SendFiles(r.outbox.Root)
	}
	if err != nil {
		return err
	}
	r.output.Store(&files)
	r.order(m)
	go join(channel.Pipe{From: files[0]})
	return nil
}

// listen returns nil once the guest has said its last.
func (r *relay) listen() error {
	for {
		f, err := r.guest.Receive()
		if err == nil {
			err = r.handle(f)
		}
		switch {
		case errors.Is(err, channel.ErrProtocol):
			return r.reports.Send(channel.Frame{}) // which the caller takes for what it is
		case errors.Is(err, unix.ENOSPC):
			return r.reports.Send(channel.Frame{Kind: channel.Said, Said: channel.Message{Kind: wire.Done, Result: wire.Result{Status: 1, Limit: wire.LimitOutbox}}})
		case err != nil:
			return err
		case f.Kind == channel.Said && (f.Said.Kind == wire.Done || f.Said.Kind == wire.Failed):
			return nil
		}
	}
}

func (r *relay) handle(f channel.Frame) error {
	output := r.output.Load()
	if f.Kind == channel.Said {
		r.booted = r.booted || f.Said.Kind == wire.Ready
		return r.reports.Send(f)
	} else if output == nil {
		return channel.ErrProtocol
	}
	switch f.Kind {
	case channel.Output:
		if f.ID != 1 && f.ID != 2 {
			return channel.ErrProtocol
		}
		_, err := output[f.ID].WriteString(f.Data)
		return err
	case channel.Open:
		return r.connect(f)
	case channel.Data, channel.Taken:
		return r.streams.Handle(f)
	case channel.Datagram:
		r.lookUp(f)
		return nil
	case channel.Entry, channel.Content:
		if err := r.outbox.Handle(f); err != nil {
			return fmt.Errorf("its outbox could not be taken over: %w", osutil.Cause(err))
		}
		return nil
	}
	return channel.ErrProtocol
}

// lastWords keeps the end of what is written to it.
type lastWords []byte

func (w *lastWords) Write(p []byte) (int, error) {
	const kept = 1500
	*w = append(*w, p...)
	*w = (*w)[:copy(*w, (*w)[max(0, len(*w)-kept):])]
	return len(p), nil
}
