// Package sudo is the tier in which root, by way of sudo, makes the namespaces.
package sudo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/backend"
	"github.com/fumehood/fumehood/runner/internal/backend/namespaces"
	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/rights"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Backend is the tier. It differs from the one within only in how it starts.
type Backend struct{ namespaces.Backend }

// Traits says that sudo is not to be called on a guess.
func (b Backend) Traits() backend.Traits {
	traits := b.Backend.Traits()
	traits.Spare = false
	return traits
}

// findSudo does not consult PATH, which earlier steps of a job can extend.
func findSudo() (string, error) {
	for _, path := range []string{"/usr/bin/sudo", "/bin/sudo", "/run/wrappers/bin/sudo"} {
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", errors.New("sudo is not installed")
}

// Start has root start the role. Sudo closes descriptors and may relay stdin, so
// root calls back on an abstract socket, which leaves nothing on disk, and each
// side checks who the other is.
func (Backend) Start(ctx context.Context, role string) (*backend.Process, error) {
	sudo, err := findSudo()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	address := fmt.Sprintf("@fumehood-%x", rand.Uint64())
	listener, _, err := osutil.Listen(unix.AF_UNIX, &unix.SockaddrUnix{Name: address})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	stopListening := func() {
		if raw, err := listener.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
		}
	}
	defer context.AfterFunc(ctx, stopListening)()

	var complaint bytes.Buffer
	cmd := exec.Command(sudo, "-n", "--", self, wire.RoleSudo, role, address)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.SysProcAttr = "/", []string{"LC_ALL=C"}, &complaint, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { // stop listening when sudo ends, and leave it for Wait to reap
		for errors.Is(unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
			continue
		}
		stopListening()
	}()
	owner := wire.Owner{UID: os.Geteuid(), GID: os.Getegid(), Switch: true}
	if owner.UID == 0 {
		owner.UID, owner.GID = namespaces.AgentID, namespaces.AgentID
	}
	for {
		fd, _, err := unix.Accept4(int(listener.Fd()), unix.SOCK_CLOEXEC)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			_ = cmd.Process.Kill()
			err = cmd.Wait()
			first, _, _ := strings.Cut(strings.TrimSpace(complaint.String()), "\n")
			return nil, errors.New(cmp.Or(strings.TrimPrefix(first, "sudo: "), fmt.Sprint("sudo ended early: ", err)))
		case peerUID(fd) == "0":
			return &backend.Process{Conn: wire.NewConn(os.NewFile(uintptr(fd), "socket")), Cmd: cmd, Owner: owner}, nil
		default:
			_ = unix.Close(fd)
		}
	}
}

func peerUID(socket int) string {
	peer, err := unix.GetsockoptUcred(socket, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return "unknown"
	}
	return fmt.Sprint(peer.Uid)
}

// RunAsRoot is what sudo runs. It starts a role in new namespaces, which sudo
// cannot, gives up its own rights, and waits.
func RunAsRoot(args []string) error {
	if len(args) != 2 || (args[0] != wire.RoleInit && args[0] != wire.RoleKeeper) {
		return errors.New("this command is only for Fumehood itself")
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		err = unix.Connect(fd, &unix.SockaddrUnix{Name: args[1]})
	}
	if err != nil {
		return err
	}
	if peerUID(fd) != os.Getenv("SUDO_UID") {
		return errors.New("the socket is not that of the user who called sudo")
	}
	socket := os.NewFile(uintptr(fd), "socket")
	cmd := backend.SelfCommand(args[0], socket)
	cmd.SysProcAttr.Cloneflags = namespaces.CloneFlags(args[0])
	if err := cmd.Start(); err != nil {
		return wire.NewConn(socket).Send(wire.Message{Kind: wire.Failed, Error: fmt.Sprint("creating namespaces as root: ", osutil.Cause(err))})
	}
	socket.Close()
	nobody := wire.Owner{UID: namespaces.AgentID, GID: namespaces.AgentID, Switch: true}
	if err := rights.Keep(nobody, 0, bpf.Allow(unix.SYS_WAITID, unix.SYS_WAIT4)); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	return cmd.Wait()
}
