package initproc

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// openEndpoints returns a listener for each endpoint, and then the name server's
// socket. The caller serves them.
func (in *initProcess) openEndpoints() (files []*os.File, err error) {
	for _, at := range in.Endpoints {
		listener, err := osutil.File(unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
		if fd := int(listener.Fd()); err == nil { // one for every address may share its port with narrower ones
			err = errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEPORT, 1),
				unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte(at.IP[12:]), Port: int(at.Port)}), unix.Listen(fd, unix.SOMAXCONN))
		}
		if err != nil {
			return nil, fmt.Errorf("listening on port %d: %w", at.Port, err)
		}
		files = append(files, listener)
	}
	if !in.NameServer {
		return files, nil
	}
	socket, err := osutil.File(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0))
	if err == nil { // where resolvers ask if there is no resolv.conf
		err = unix.Bind(int(socket.Fd()), &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: 53})
	}
	return append(files, socket), os.NewSyscallError("opening the name server's port", err)
}
