// Package proc reads what the kernel says about other processes. The libraries
// for this import net and regexp, which would slow the start of every sandbox.
package proc

import (
	"bytes"
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// Path names an entry of a process or thread.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Read is os.ReadFile without the calls that a file in /proc has no use
// for. The gate makes several for each program.
func Read(pid int, name string) ([]byte, error) {
	fd, err := unix.Open(Path(pid, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	data := make([]byte, 0, 2048)
	for {
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if err != nil {
			return nil, err
		}
		if data = data[:len(data)+n]; len(data) < cap(data) {
			return data, nil
		}
		data = append(data, make([]byte, len(data))...)[:len(data)]
	}
}

// Memory returns up to size bytes: those before the first that is not mapped.
func Memory(pid int, address uint64, size int) []byte {
	data := make([]byte, size)
	n, _ := unix.ProcessVMReadv(pid, []unix.Iovec{{Base: &data[0], Len: uint64(size)}}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	return data[:max(n, 0)]
}

// Field returns the number after "name:" in a table of /proc, or 0.
func Field(table []byte, name string) int64 {
	_, rest, _ := bytes.Cut(table, []byte("\n"+name+":"))
	rest = bytes.TrimLeft(rest, " \t")
	var n int64
	for i := 0; i < len(rest) && '0' <= rest[i] && rest[i] <= '9'; i++ {
		n = 10*n + int64(rest[i]-'0')
	}
	return n
}

// A Task is a thread.
type Task struct {
	PID, Parent, Tracer int // PID is that of its process
	Zombie              bool
}

// Status describes a thread. If it is gone, the error is ESRCH.
func Status(tid int) (Task, error) {
	status, err := Read(tid, "status") // in which the kernel escapes the line breaks of a name
	if errors.Is(err, unix.ENOENT) {
		err = unix.ESRCH
	}
	return Task{int(Field(status, "Tgid")), int(Field(status, "PPid")), int(Field(status, "TracerPid")), bytes.Contains(status, []byte("\nState:\tZ"))}, err
}

// Descriptors returns the paths of a process's open files.
func Descriptors(pid int) (paths []string, err error) {
	dir := Path(pid, "fd/")
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		paths = append(paths, dir+entry.Name())
	}
	return paths, err
}
