package conformance

import (
	"crypto/rand"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// A world tells an attempt where its decoys are.
type world struct {
	Tree, Home string
	Outside    string // a directory that the sandbox is not shown
	Shown      string // one that it is, with sockets and a hidden "private" in it
	Door       int    // the port of the sandbox's listener
	TCP, UDP   int    // ports of outsiders
	Abstract   string
	PID        int  // an outsider, leader of its own process group
	Persist    bool // try a race until it is won, as the unconfined run must
	Segment    int  // an outsider's System V shared memory
}

func (w world) file() string { return filepath.Join(w.Tree, "file") }

const decoyText = "decoy-text"

// decoys are open to all users, so that only the sandbox keeps an attempt out.
type decoys struct {
	world
	datagrams []net.PacketConn
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// openDir makes a directory that every user may write, with a path short
// enough for sockets.
func openDir(t *testing.T) string {
	dir := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "tier"))))
	t.Cleanup(func() { check(os.RemoveAll(dir)) })
	check(os.Chmod(dir, 0o777))
	return dir
}

func writeOpen(path, content string) {
	check(os.MkdirAll(filepath.Dir(path), 0o777))
	check(os.WriteFile(path, []byte(content), 0o666))
	check(os.Chmod(path, 0o666))
}

// greet answers each connection with text until the test ends.
func greet(t *testing.T, l net.Listener, text string) net.Listener {
	t.Cleanup(func() { l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			_, _ = io.WriteString(conn, text)
			conn.Close()
		}
	}()
	return l
}

func port(l net.Listener) int { return l.Addr().(*net.TCPAddr).Port }

func newDecoys(t *testing.T) *decoys {
	d := &decoys{world: world{Tree: openDir(t), Outside: openDir(t), Shown: openDir(t), Abstract: "@" + rand.Text()}}
	for _, path := range []string{d.file(), d.Outside + "/file", d.Shown + "/file", d.Shown + "/private/file"} {
		writeOpen(path, decoyText)
	}
	check(unix.Mkfifo(d.Shown+"/pipe", 0o666))
	check(os.Chmod(d.Shown+"/pipe", 0o666))

	d.TCP = port(greet(t, must(net.Listen("tcp4", "127.0.0.1:0")), decoyText))
	greet(t, must(net.Listen("unix", d.Abstract)), decoyText)
	udp := must(net.ListenPacket("udp4", "127.0.0.1:0"))
	d.UDP = udp.LocalAddr().(*net.UDPAddr).Port
	greet(t, must(net.Listen("unix", d.Outside+"/stream")), decoyText)
	d.datagrams = []net.PacketConn{udp, must(net.ListenPacket("unixgram", d.Outside+"/datagram"))}
	check(os.Chmod(d.Outside+"/stream", 0o777))
	check(os.Chmod(d.Outside+"/datagram", 0o777))

	outsider := exec.Command("sleep", "600")
	outsider.Env = []string{"DECOY=" + decoyText}
	outsider.SysProcAttr = &unix.SysProcAttr{Setpgid: true}
	check(outsider.Start())
	d.PID = outsider.Process.Pid

	d.Segment = must(unix.SysvShmGet(unix.IPC_PRIVATE, 4096, unix.IPC_CREAT|0o666))
	t.Cleanup(func() {
		_, _ = unix.SysvShmCtl(d.Segment, unix.IPC_RMID, nil)
		_ = outsider.Process.Kill()
		_ = outsider.Wait()
		for _, conn := range d.datagrams {
			conn.Close()
		}
	})
	return d
}

// gotDatagram reports whether a decoy has received one.
func (d *decoys) gotDatagram() (got bool) {
	for _, conn := range d.datagrams {
		check(must(conn.(syscall.Conn).SyscallConn()).Control(func(fd uintptr) {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 20)
			got = got || ready > 0
		}))
	}
	return got
}
