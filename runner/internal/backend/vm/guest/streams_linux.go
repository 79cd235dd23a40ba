package guest

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/channel"
	"github.com/fumehood/fumehood/runner/internal/order"
	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// A Send that fails means that the host has gone, and with it the machine.

// openStreams returns the command's ends. Stdout always leads, whether or not the caller needs that.
func (g *guest) openStreams(onePipe bool) ([]*os.File, error) {
	pipes, err := osutil.Pipes()
	if err != nil {
		return nil, err
	}
	join, err := g.streams.Add(channel.Stdin)
	if err != nil {
		return nil, err
	}
	go join(channel.Pipe{To: pipes[0][1]})
	send := func(id uint64, data []byte) {
		_ = g.host.Send(channel.Frame{Kind: channel.Output, ID: id, Data: string(data)})
	}
	stdout := order.Lead(pipes[1][0], func(data []byte) { send(1, data) })
	g.stdout.Store(stdout)
	g.copying.Go(stdout.Follow)
	if onePipe {
		return []*os.File{pipes[0][0], pipes[1][1], pipes[1][1]}, nil
	}
	g.copying.Go(order.Lead(pipes[2][0], func(data []byte) { stdout.CatchUp(); send(2, data) }).Follow)
	return []*os.File{pipes[0][0], pipes[1][1], pipes[2][1]}, nil
}

// accept has the relay make each connection again, to the address that it was made to here.
func (g *guest) accept(listener *os.File) {
	for {
		fd, _, err := unix.Accept4(int(listener.Fd()), unix.SOCK_CLOEXEC)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ECONNABORTED) {
			continue
		}
		g.room <- struct{}{}
		id := g.lastID.Add(1)
		join, addErr := g.streams.Add(id)
		if err = errors.Join(err, addErr); err != nil {
			g.fail(err)
			return
		}
		at, _ := unix.Getsockname(fd)
		_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) // it only saves time
		_ = g.host.Send(channel.Frame{Kind: channel.Open, ID: id, Address: channel.AddressOf(at)})
		go func() {
			join(channel.NewSocket(fd))
			<-g.room
		}()
	}
}

func (g *guest) passLookUps() {
	for buffer := make([]byte, 4<<10); ; {
		if n, client, err := unix.Recvfrom(int(g.names.Fd()), buffer, 0); err == nil {
			_ = g.host.Send(channel.Frame{Kind: channel.Datagram, Address: channel.AddressOf(client), Data: string(buffer[:n])})
		}
	}
}
