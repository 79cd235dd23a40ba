package runner

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// identity tells a file from every other, and from itself once it has changed.
type identity struct {
	device, inode uint64
	changed       unix.Timespec
}

func identify(name string) (identity, error) {
	var stat unix.Stat_t
	err := unix.Stat(name, &stat)
	return identity{stat.Dev, stat.Ino, stat.Ctim}, err
}

// candidate is a program at the gate.
type candidate struct {
	Exec
	identity identity // of File
	called   string   // the path that was given to execve
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// readProc is os.ReadFile without the calls that a file in /proc has no use
// for. The gate makes several for each program.
func readProc(pid int, name string) ([]byte, error) {
	fd, err := unix.Open(procPath(pid, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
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

// readMemory returns up to size bytes: those before the first that is not mapped.
func readMemory(pid int, address uint64, size int) []byte {
	data := make([]byte, size)
	n, _ := unix.ProcessVMReadv(pid, []unix.Iovec{{Base: &data[0], Len: uint64(size)}}, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	return data[:max(n, 0)]
}

// family returns the process of a thread, and its parent.
func family(tid int) (pid, parent int, err error) {
	status, err := readProc(tid, "status") // in which the kernel escapes the line breaks of a name
	if errors.Is(err, unix.ENOENT) {
		err = unix.ESRCH
	}
	return int(field(status, "Tgid")), int(field(status, "PPid")), err
}

// field returns the number after "name:" in a table of /proc, or 0.
func field(table []byte, name string) int64 {
	_, rest, _ := bytes.Cut(table, []byte("\n"+name+":"))
	rest = bytes.TrimLeft(rest, " \t")
	var n int64
	for i := 0; i < len(rest) && '0' <= rest[i] && rest[i] <= '9'; i++ {
		n = 10*n + int64(rest[i]-'0')
	}
	return n
}

// prepareInspection has the kernel make the entries of /proc that inspect will
// want, which takes longer than reading them.
func prepareInspection(pid int) {
	for _, name := range []string{"cmdline", "exe", "cwd"} {
		_ = unix.Lstat(procPath(pid, name), new(unix.Stat_t))
	}
}

// inspect reads a program at the gate. The path that it was called by takes
// longest, and matters only to rules and for a script, which has arguments.
func inspect(pid int, forRules bool) (c candidate, err error) {
	commandLine, err := readProc(pid, "cmdline")
	if err != nil {
		return c, err
	}
	c.Args = strings.Split(strings.TrimSuffix(string(commandLine), "\x00"), "\x00")
	if c.File, err = os.Readlink(procPath(pid, "exe")); err != nil {
		return c, err
	}
	if c.Dir, err = os.Readlink(procPath(pid, "cwd")); err != nil || (!forRules && len(c.Args) == 1) {
		return c, err
	}
	if c.identity, err = identify(procPath(pid, "exe")); err != nil {
		return c, err
	}
	if c.called, err = calledPath(pid); err != nil {
		return c, err
	}
	// For a script, the kernel runs "interpreter [option] script args".
	for _, arg := range c.Args[1:min(3, len(c.Args))] {
		if arg == c.called {
			if file, _ := identify(c.absolute(arg)); file != c.identity {
				c.Script = c.absolute(arg)
			}
		}
	}
	return c, nil
}

func (c candidate) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(c.Dir, name)
}

func calledPath(pid int) (string, error) {
	const atExecFn = 31
	vector, err := readProc(pid, "auxv")
	if err != nil {
		return "", err
	}
	for ; len(vector) >= 16; vector = vector[16:] {
		if binary.NativeEndian.Uint64(vector) == atExecFn {
			if name, _, ok := bytes.Cut(readMemory(pid, binary.NativeEndian.Uint64(vector[8:]), unix.PathMax+32), []byte{0}); ok {
				return string(name), nil
			}
		}
	}
	return "", errors.New("it is no 64-bit program")
}
