package mediator

import (
	"errors"
	"net"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

func init() { runtime.LockOSThread() } // so that no test confines the first thread, which cannot end

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// mediated runs f on a thread of its own, whose calls the mediator answers.
func mediated(config Config, f func() error) error {
	listener, result := make(chan int), make(chan error)
	go func() { _ = Serve(<-listener, config) }()
	go func() {
		runtime.LockOSThread() // for good, so that the filter ends with the goroutine
		must(0, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		listener <- must(bpf.Install(Filter(true), FilterFlags))
		result <- f()
	}()
	return <-result
}

func withSocket(family, kind int, f func(fd int) error) func() error {
	return func() error {
		fd, err := unix.Socket(family, kind, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		return f(fd)
	}
}

func connectTo(family int, to unix.Sockaddr) func() error {
	return withSocket(family, unix.SOCK_STREAM, func(fd int) error { return unix.Connect(fd, to) })
}

func TestEachCallWorksWithoutTheMediatorAndGetsItsAnswerWithIt(t *testing.T) {
	listen := func() uint16 {
		l := must(net.Listen("tcp4", "127.0.0.1:0"))
		t.Cleanup(func() { l.Close() })
		return uint16(l.Addr().(*net.TCPAddr).Port)
	}
	allowed, other, inside, outside := listen(), listen(), t.TempDir(), t.TempDir()
	defer must(net.Listen("unix", outside+"/s")).Close()
	must(0, errors.Join(os.WriteFile(inside+"/f", nil, 0o600), os.WriteFile(outside+"/f", nil, 0o600), os.Symlink(outside+"/f", inside+"/link")))
	config := Config{Port: int(allowed), Writable: []string{inside}, Refused: func(int, wire.Address) {}}

	for name, c := range map[string]struct {
		call func() error
		want error
	}{
		"the allowed port":     {connectTo(unix.AF_INET, loopback(allowed)), nil},
		"another port":         {connectTo(unix.AF_INET, loopback(other)), unix.ECONNREFUSED},
		"an outsider's socket": {connectTo(unix.AF_UNIX, &unix.SockaddrUnix{Name: outside + "/s"}), unix.ECONNREFUSED},
		"datagrams":            {withSocket(unix.AF_INET, unix.SOCK_DGRAM, func(int) error { return nil }), unix.EPROTONOSUPPORT},
		"a server":             {withSocket(unix.AF_INET, unix.SOCK_STREAM, func(fd int) error { return unix.Bind(fd, loopback(0)) }), unix.EACCES},
		"chmod inside":         {func() error { return unix.Chmod(inside+"/f", 0o640) }, nil},
		"chmod outside":        {func() error { return unix.Chmod(outside+"/f", 0o640) }, unix.EROFS},
		"chmod through a link": {func() error { return unix.Chmod(inside+"/link", 0o640) }, unix.EROFS},
		"times outside":        {func() error { return unix.UtimesNano(outside+"/f", make([]unix.Timespec, 2)) }, unix.EROFS},
	} {
		if err := c.call(); err != nil {
			t.Errorf("%s fails anyway: %v", name, err)
		}
		if err := mediated(config, c.call); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestChmodSetsNoSetuidBit(t *testing.T) {
	dir := t.TempDir()
	must(0, os.WriteFile(dir+"/f", nil, 0o600))
	must(0, mediated(Config{Writable: []string{dir}}, func() error { return unix.Chmod(dir+"/f", 0o6755) }))
	if mode := must(os.Stat(dir + "/f")).Mode(); mode != 0o755 {
		t.Errorf("got the mode %v", mode)
	}
}

func TestAServerListensOnLoopbackAlone(t *testing.T) {
	var bound unix.Sockaddr
	must(0, mediated(Config{Listen: true}, withSocket(unix.AF_INET, unix.SOCK_STREAM, func(fd int) (err error) {
		if err = unix.Listen(fd, 1); err == nil { // which would choose every interface
			bound, err = unix.Getsockname(fd)
		}
		return err
	})))
	if ip := bound.(*unix.SockaddrInet4).Addr; ip != [4]byte{127, 0, 0, 1} {
		t.Errorf("it listens on %v", ip)
	}
}
