package gate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/proc"
	"github.com/fumehood/fumehood/runner/internal/wire"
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

// Program is a program at the gate.
type Program struct {
	wire.Exec
	identity identity // of File
	called   string   // the path that was given to execve
}

// Prepare has the kernel make the entries of /proc that Inspect will
// want, which takes longer than reading them.
func Prepare(pid int) {
	for _, name := range []string{"cmdline", "exe", "cwd"} {
		_ = unix.Lstat(proc.Path(pid, name), new(unix.Stat_t))
	}
}

// Inspect reads a program at the gate. The path that it was called by takes
// longest, and matters only to rules and for a script, which has arguments.
func (g *Gate) Inspect(pid int) (c Program, err error) {
	forRules := len(g.allow)+len(g.deny)+len(g.ask) > 0
	commandLine, err := proc.Read(pid, "cmdline")
	if err != nil {
		return c, err
	}
	c.Args = strings.Split(strings.TrimSuffix(string(commandLine), "\x00"), "\x00")
	if c.File, err = os.Readlink(proc.Path(pid, "exe")); err != nil {
		return c, err
	}
	if c.Dir, err = os.Readlink(proc.Path(pid, "cwd")); err != nil || (!forRules && len(c.Args) == 1) {
		return c, err
	}
	if c.identity, err = identify(proc.Path(pid, "exe")); err != nil {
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

func (c Program) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(c.Dir, name)
}

func calledPath(pid int) (string, error) {
	const atExecFn = 31
	vector, err := proc.Read(pid, "auxv")
	if err != nil {
		return "", err
	}
	for ; len(vector) >= 16; vector = vector[16:] {
		if binary.NativeEndian.Uint64(vector) == atExecFn {
			if name, _, ok := bytes.Cut(proc.Memory(pid, binary.NativeEndian.Uint64(vector[8:]), unix.PathMax+32), []byte{0}); ok {
				return string(name), nil
			}
		}
	}
	return "", errors.New("it is no 64-bit program")
}
