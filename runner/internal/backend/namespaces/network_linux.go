package namespaces

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/wire"
)

// raiseLoopback also gives it the addresses of the endpoints.
func raiseLoopback(endpoints []wire.Address) error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	added := map[[16]byte]bool{}
	for i, at := range endpoints {
		if !at.Local() && !added[at.IP] {
			added[at.IP], err = true, errors.Join(err, addAddress(socket, fmt.Sprint("lo:", i), at.IP[12:]))
		}
	}
	return err
}

func addAddress(socket int, label string, ip []byte) error {
	set := func(what uint, value []byte) error {
		request, err := unix.NewIfreq(label)
		if err != nil {
			return err
		}
		return errors.Join(request.SetInet4Addr(value), unix.IoctlIfreq(socket, what, request))
	}
	return errors.Join(set(unix.SIOCSIFADDR, ip), set(unix.SIOCSIFNETMASK, []byte{255, 255, 255, 255}))
}
