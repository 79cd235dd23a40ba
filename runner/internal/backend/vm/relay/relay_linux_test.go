package relay

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend/vm/channel"
)

// FuzzChannel plays a guest. Whatever it sends, the relay ends, and has written only in the outbox.
func FuzzChannel(f *testing.F) {
	seed := func(frames ...channel.Frame) {
		var line bytes.Buffer
		for _, frame := range frames {
			_ = channel.New(&line).Send(frame)
		}
		f.Add(line.Bytes())
	}
	seed(channel.Frame{Kind: channel.Output, ID: 1, Data: "text"}, channel.Frame{Kind: channel.Output, ID: 3})
	seed(channel.Frame{Kind: channel.Open, ID: 1}, channel.Frame{Kind: channel.Data, ID: 1}, channel.Frame{Kind: channel.Datagram}, channel.Frame{Kind: channel.Taken, ID: 1})
	seed(channel.Frame{Kind: channel.Entry, ID: uint64(fs.ModeSymlink), Data: "link"}, channel.Frame{Kind: channel.Content, Data: ".."},
		channel.Frame{Kind: channel.Entry, Data: "link/file"}, channel.Frame{Kind: channel.Content, Data: "text"})
	f.Fuzz(func(t *testing.T, line []byte) {
		dir := t.TempDir()
		null, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
		if err != nil || os.Mkdir(dir+"/outbox", 0o700) != nil {
			t.Fatal(err)
		}
		defer null.Close()
		connect := func(in []byte) *channel.Conn {
			return channel.New(struct {
				io.Reader
				io.Writer
			}{bytes.NewReader(in), io.Discard})
		}
		r := newRelay(connect(line), connect(nil))
		r.dial = func(int, *unix.SockaddrInet4) (channel.Socket, error) { return channel.Socket{}, unix.ECONNREFUSED }
		r.output.Store(&[3]*os.File{nil, null, null})
		if r.outbox.Root, err = os.OpenRoot(dir + "/outbox"); err != nil {
			t.Fatal(err)
		}
		defer r.outbox.Root.Close()
		_ = r.listen()
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("beside the outbox are %v", entries)
		}
	})
}
