package runner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// findSudo does not consult PATH, which earlier steps of a job can extend.
func findSudo() (string, error) {
	for _, path := range []string{"/usr/bin/sudo", "/bin/sudo", "/run/wrappers/bin/sudo"} {
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", errors.New("sudo is not installed")
}

// spawnThroughSudo has root start the helper. Sudo closes descriptors and may
// relay stdin, so root calls back on an abstract socket, which leaves nothing
// on disk, and each side checks who the other is.
func spawnThroughSudo(ctx context.Context, role string) (*helper, error) {
	sudo, err := findSudo()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: "@fumehood-" + rand.Text()})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()

	var complaint bytes.Buffer
	cmd := exec.Command(sudo, "-n", "--", self, roleSudo, role, listener.Addr().String())
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.SysProcAttr = "/", []string{"LC_ALL=C"}, &complaint, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { // stop listening when sudo ends, and leave it for Wait to reap
		for errors.Is(unix.Waitid(unix.P_PID, cmd.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
			continue
		}
		listener.Close()
	}()
	h := &helper{cmd: cmd, tier: Sudo, owner: owner{os.Geteuid(), os.Getegid(), true}}
	if h.owner.UID == 0 {
		h.owner = owner{agentID, agentID, true}
	}
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			_ = cmd.Process.Kill()
			err = cmd.Wait()
			first, _, _ := strings.Cut(strings.TrimSpace(complaint.String()), "\n")
			return nil, errors.New(cmp.Or(strings.TrimPrefix(first, "sudo: "), fmt.Sprint("sudo ended early: ", err)))
		}
		if peerUID(conn) == 0 {
			socket, err := blocking(conn)
			h.link = newLink(socket)
			return h, err
		}
		conn.Close()
	}
}

// blocking takes conn's socket out of Go's poller.
func blocking(conn *net.UnixConn) (*os.File, error) {
	defer conn.Close()
	file, err := conn.File()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, false)
	}
	return fileOf(fd, err)
}

func peerUID(conn *net.UnixConn) int {
	uid := -1
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
				uid = int(peer.Uid)
			}
		})
	}
	return uid
}

// playSudo runs as root: it starts the helper in new namespaces, which sudo
// cannot, and waits for it.
func playSudo(args []string) (status int) {
	if err := startAsRoot(args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 125
	}
	return 0
}

func startAsRoot(args []string) error {
	if len(args) != 2 || (args[0] != roleInit && args[0] != roleOverlay) {
		return errors.New("this command is only for Fumehood itself")
	}
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Net: "unix", Name: args[1]})
	if err != nil {
		return err
	}
	if strconv.Itoa(peerUID(conn)) != os.Getenv("SUDO_UID") {
		return errors.New("the socket is not that of the user who called sudo")
	}
	socket, err := blocking(conn)
	if err != nil {
		return err
	}
	cmd := again(args[0], socket)
	cmd.SysProcAttr.Cloneflags = namespacesFor(args[0])
	if err := cmd.Start(); err != nil {
		return newLink(socket).send(message{Kind: msgFailed, Error: fmt.Sprint("creating namespaces as root: ", cause(err))})
	}
	closeAll(socket)
	return cmd.Wait()
}
