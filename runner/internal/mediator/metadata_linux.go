package mediator

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// none stands for an argument that a call does not have.
const none = -1

// A metadataCall says where a system call keeps its arguments, by position,
// and how to make it on a handle.
type metadataCall struct {
	fd, path, flags int
	impliedFlags    int
	value           int // the first argument that says what to set
	apply           func(c *call, h handle, value int) error
}

func metadataCalls() map[uint32]metadataCall {
	calls := legacyMetadataCalls()
	calls[unix.SYS_FCHMOD] = metadataCall{fd: 0, path: none, flags: none, value: 1, apply: setMode}
	calls[unix.SYS_FCHMODAT] = metadataCall{fd: 0, path: 1, flags: none, value: 2, apply: setMode}
	calls[unix.SYS_FCHMODAT2] = metadataCall{fd: 0, path: 1, flags: 3, value: 2, apply: setMode}
	calls[unix.SYS_FCHOWN] = metadataCall{fd: 0, path: none, flags: none, value: 1, apply: keepOwner}
	calls[unix.SYS_FCHOWNAT] = metadataCall{fd: 0, path: 1, flags: 4, value: 2, apply: keepOwner}
	calls[unix.SYS_UTIMENSAT] = metadataCall{fd: 0, path: 1, flags: 3, value: 2, apply: setTimes(1)}
	return calls
}

func (m *mediator) changeMetadata(c *call) error {
	shape, ok := m.metadata[c.Number]
	if !ok {
		return unix.ENOSYS
	}
	h, err := shape.open(c)
	if err != nil {
		return err
	}
	defer h.close()
	if !m.writable(h) {
		return unix.EROFS
	}
	return shape.apply(c, h, shape.value)
}

func (shape metadataCall) open(c *call) (handle, error) {
	fd, flags := unix.AT_FDCWD, shape.impliedFlags
	if shape.fd != none {
		fd = c.int(shape.fd)
	}
	if shape.flags != none {
		flags = c.int(shape.flags)
	}
	if shape.path == none || c.Args[shape.path] == 0 && fd != unix.AT_FDCWD {
		return c.openFD(fd)
	}
	unsafePath, err := c.readPath(c.Args[shape.path])
	if err != nil {
		return -1, err
	}
	return c.open(fd, unsafePath, flags)
}

func setMode(c *call, h handle, arg int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(h), &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
		return unix.EOPNOTSUPP
	}
	// No mount is nosuid here, and the file's owner is the job's own user.
	return unix.Chmod(h.path(), uint32(c.Args[arg])&(0o777|unix.S_ISVTX))
}

// keepOwner accepts a chown that changes nothing, as cp -p and tar make.
func keepOwner(c *call, h handle, arg int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(h), &stat); err != nil {
		return err
	}
	for i, id := range []uint32{stat.Uid, stat.Gid} {
		if c.int(arg+i) != -1 && uint32(c.Args[arg+i]) != id {
			return unix.EPERM
		}
	}
	return nil
}

// setTimes handles a pointer to two times, each of seconds and a fraction that
// counts units of so many nanoseconds. With unit 0 there is no fraction.
func setTimes(unit int64) func(*call, handle, int) error {
	return func(c *call, h handle, arg int) error {
		if c.Args[arg] == 0 {
			return unix.UtimesNanoAt(unix.AT_FDCWD, h.path(), nil, 0)
		}
		size := 16
		if unit == 0 {
			size = 8
		}
		data, err := c.read(c.Args[arg], 2*size)
		if err != nil {
			return err
		}
		times := make([]unix.Timespec, 2)
		for i := range times {
			times[i].Sec = int64(binary.NativeEndian.Uint64(data[i*size:]))
			if unit != 0 {
				times[i].Nsec = int64(binary.NativeEndian.Uint64(data[i*size+8:])) * unit
			}
		}
		return unix.UtimesNanoAt(unix.AT_FDCWD, h.path(), times, 0)
	}
}
