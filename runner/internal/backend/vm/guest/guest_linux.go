// Package guest is a virtual machine's first process. It starts a usual init, and
// is to that one what the caller is on the host.
package guest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/backend/namespaces"
	"github.com/fumehood/fumehood/runner/internal/backend/vm/channel"
	"github.com/fumehood/fumehood/runner/internal/landlock"
	"github.com/fumehood/fumehood/runner/internal/mount"
	"github.com/fumehood/fumehood/runner/internal/order"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

type guest struct {
	host    *channel.Conn
	streams *channel.Streams
	init    *backend.Process
	outbox  channel.Files
	names   *os.File // the name server's socket, if there is one

	stdout  atomic.Pointer[order.Leader]
	copying sync.WaitGroup
	lastID  atomic.Uint64
	room    chan struct{} // for connections
}

// Run returns only if the host cannot be told what went wrong. Otherwise the
// host ends the machine.
func Run() error {
	if err := Boot(); err != nil {
		return err
	}
	init, initErr := namespaces.Backend{}.Start(context.Background(), wire.RoleInit) // while the drivers load
	port, err := OpenPort()
	if err != nil {
		return err
	}
	host := channel.New(port)
	host.Limit = math.MaxUint32 // the host is trusted
	g := &guest{host: host, streams: channel.NewStreams(host), init: init, room: make(chan struct{}, channel.MaxStreams)}
	if err = initErr; err == nil {
		err = g.serve()
	}
	g.fail(err)
	for {
		_ = unix.Pause()
	}
}

func (g *guest) fail(err error) {
	if err != nil {
		_ = g.host.Send(channel.Frame{Kind: channel.Said, Said: channel.Message{Kind: wire.Failed}, Data: err.Error()})
	}
}

func (g *guest) say(m wire.Message) error {
	return g.host.Send(channel.Frame{Kind: channel.Said, Said: channel.Message{Kind: m.Kind, Event: m.Event, Result: m.Result}})
}

// serve builds the sandbox, and passes on what its init says.
func (g *guest) serve() error {
	first, err := g.host.Receive()
	if err != nil {
		return err
	}
	m, err := wire.Decode[wire.Message]([]byte(first.Data))
	if err == nil {
		m, err = g.build(m.Plan)
	}
	go func() { g.fail(g.obey()) }()
	for ; err == nil && m.Kind != wire.Done; m, err = g.init.Receive() {
		g.stdout.Load().CatchUp()
		if err := g.say(m); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	g.copying.Wait()
	unix.Sync() // what was written through a mapping
	if g.outbox.Root != nil && m.Result.Limit != wire.LimitOutbox {
		if err := g.host.SendFiles(g.outbox.Root); err != nil {
			return fmt.Errorf("reading the outbox: %w", osutil.Cause(err))
		}
	}
	return g.say(m)
}

func (g *guest) build(p *wire.Plan) (ready wire.Message, err error) {
	if p.ABI = landlock.ABI(); p.ABI < landlock.Renames && !p.NoLandlock {
		return ready, fmt.Errorf("its kernel offers Landlock ABI %d and this needs %d; name Linux 5.19 or later with vm-kernel", p.ABI, landlock.Renames)
	}
	if err := MountShares(p.Overlay); err != nil {
		return ready, err
	}
	p.View.Mounts = withoutAbsent(p.View.Mounts)
	overlay, err := openOverlay(p)
	if err == nil {
		ready, err = g.init.Call(wire.Message{Kind: wire.Build, Plan: p}, overlay...)
	}
	if err != nil {
		return ready, err
	}
	files := ready.Files()
	for _, listener := range files[:len(p.Endpoints)] {
		go g.accept(listener)
	}
	if p.NameServer {
		g.names = files[len(p.Endpoints)]
		go g.passLookUps()
	}
	if p.OutboxSize > 0 {
		g.outbox.Root, err = osutil.Root(files[len(files)-1])
		g.outbox.Own = func(name string) error { return g.outbox.Root.Lchown(name, p.Owner.UID, p.Owner.GID) }
	}
	return ready, err
}

// withoutAbsent drops the parts of /sys that the host's kernel has, and this one has not.
func withoutAbsent(mounts []wire.Mount) []wire.Mount {
	return slices.DeleteFunc(mounts, func(m wire.Mount) bool {
		return osutil.Within(m.Source, "/sys") && unix.Access(m.Source, unix.F_OK) != nil
	})
}

// openOverlay returns what a keeper's caller would lend to init.
func openOverlay(p *wire.Plan) ([]*os.File, error) {
	if !p.Overlay {
		return nil, nil
	}
	changes, err := os.Open(Changes)
	files := []*os.File{changes}
	for n := range p.Lent() {
		volume, bindErr := mount.Bind(Volume(n))
		files, err = append(files, volume), errors.Join(err, bindErr)
	}
	return files, err
}

func (g *guest) obey() error {
	for {
		f, err := g.host.Receive()
		switch {
		case err != nil:
		case f.Kind == channel.Order:
			err = g.order(f.Data)
		case f.Kind == channel.Datagram:
			_ = unix.Sendto(int(g.names.Fd()), []byte(f.Data), 0, channel.Sockaddr(f.Address)) // its client may have gone
		case f.Kind == channel.Entry, f.Kind == channel.Content:
			err = g.outbox.Handle(f)
		default:
			err = g.streams.Handle(f)
		}
		if err != nil {
			return err
		}
	}
}

func (g *guest) order(data string) error {
	m, err := wire.Decode[wire.Message]([]byte(data))
	var streams []*os.File
	if err == nil && m.Kind == wire.Start {
		streams, err = g.openStreams(m.Yes)
		defer osutil.CloseAll(streams...)
	}
	if err == nil {
		_ = g.init.Send(m, streams...) // if it has gone, serve says why
	}
	return err
}
