// Package order keeps a command's output ahead of what happened after it.
package order

import (
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Leader is a pipe whose content is passed on before whatever happened after it
// was written. A nil Leader has nothing to pass on.
type Leader struct {
	pipe *os.File // does not block
	pass func([]byte)

	mu     sync.Mutex // held from a read until its bytes are passed on
	buffer []byte
}

// Lead takes over the reading end of a pipe.
func Lead(pipe *os.File, pass func([]byte)) *Leader {
	return &Leader{pipe: pipe, pass: pass, buffer: make([]byte, 64<<10)}
}

// Follow passes the pipe's content on as it comes, to its end.
func (l *Leader) Follow() {
	defer l.pipe.Close()
	if conn, err := l.pipe.SyscallConn(); err == nil {
		_ = conn.Read(func(fd uintptr) (ended bool) { // it fails only for a closed pipe
			for {
				l.mu.Lock()
				n, err := l.read(fd)
				l.mu.Unlock()
				if n <= 0 {
					return !errors.Is(err, unix.EAGAIN)
				}
			}
		})
	}
}

// CatchUp returns once all that is in the pipe now has been passed on.
func (l *Leader) CatchUp() {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if conn, err := l.pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { // as above
			for waiting, _ := unix.IoctlGetInt(int(fd), unix.TIOCINQ); waiting > 0; {
				n, _ := l.read(fd)
				if n <= 0 {
					return
				}
				waiting -= n
			}
		})
	}
}

func (l *Leader) read(fd uintptr) (int, error) {
	n, err := unix.Read(int(fd), l.buffer)
	if n > 0 {
		l.pass(l.buffer[:n])
	}
	return n, err
}
