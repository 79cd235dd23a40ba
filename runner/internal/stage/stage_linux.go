// Package stage is the process that confines itself and then becomes the command.
package stage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/mediator"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/rights"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Run gives up every right and then becomes the command. All of it
// concerns this thread alone: the runtime's others end with the exec.
func Run(init *wire.Conn) error {
	// If memory runs out, the kernel is to pick the sandbox and not the runner.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	osutil.UseUsualTimers()
	if err := init.Send(wire.Message{Kind: wire.Ready}); err != nil {
		return err
	}
	build, err := init.Expect(wire.Build)
	if err != nil {
		return err
	}
	listener, err := confine(build.Confinement)
	if err != nil {
		return err
	}
	if err := init.Send(wire.Message{Kind: wire.Ready}, listener...); err != nil {
		return err
	}
	osutil.CloseAll(listener...)
	m, err := init.Expect(wire.Start)
	if err != nil {
		return err
	}
	for i, stream := range m.Files() {
		if err := unix.Dup3(int(stream.Fd()), i, 0); err != nil {
			return err
		}
	}
	if err := writeHome(m.Command); err != nil {
		return fmt.Errorf("filling HOME: %w", err)
	}
	if err := os.Chdir(m.Command.Dir); err != nil {
		return err
	}
	os.Exit(execute(m.Command))
	return nil
}

// confine returns the listener for the mediator, if there is one.
func confine(c *wire.Confinement) (listener []*os.File, err error) {
	if err := rights.DropAll(c.Owner); err != nil {
		return nil, fmt.Errorf("dropping privileges: %w", err)
	}
	if err := c.Landlock.Restrict(); err != nil {
		return nil, fmt.Errorf("applying Landlock: %w", err)
	}
	if c.Mediated != nil { // first, since the main filter refuses listeners
		file, err := osutil.File(bpf.Install(c.Mediated, mediator.FilterFlags))
		if err != nil {
			return nil, fmt.Errorf("asking for seccomp notifications: %w", err)
		}
		listener = append(listener, file)
	}
	if _, err := bpf.Install(syscallFilter(c.Owner), 0); err != nil {
		return nil, fmt.Errorf("applying seccomp: %w", err)
	}
	return listener, nil
}

func writeHome(command *wire.Command) error {
	for name, content := range command.HomeFiles {
		if !fs.ValidPath(name) {
			return fmt.Errorf("%q is not a clean relative path", name)
		}
		path := filepath.Join(command.Home, name)
		clearWay(command.Home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// clearWay removes what an earlier sandbox left at name in a shared HOME, and any
// link on the way there. If that fails, so does the writing.
func clearWay(home, name string) {
	for dir := range strings.SplitSeq(name, "/") {
		if info, err := os.Lstat(home); err == nil && !info.IsDir() {
			_ = os.Remove(home)
		} else if err == nil && info.Mode()&0o700 != 0o700 {
			_ = os.Chmod(home, 0o700)
		}
		home = filepath.Join(home, dir)
	}
	_ = osutil.RemoveTree(home)
}

// execute returns only if the command cannot start, with a shell's status for that.
func execute(command *wire.Command) (status int) {
	path, err := LookPath(command.Env, command.Args[0])
	if err == nil {
		err = syscall.Exec(path, command.Args, command.Env)
	}
	if errors.Is(err, unix.ENOEXEC) {
		err = syscall.Exec("/bin/sh", append([]string{"sh", path}, command.Args[1:]...), command.Env)
	}
	if errors.Is(err, unix.ENOENT) {
		fmt.Fprintf(os.Stderr, "fumehood: %q, or its interpreter, was not found in the sandbox; put it on PATH, or show its directory with read\n", command.Args[0])
		return 127
	}
	fmt.Fprintf(os.Stderr, "fumehood: cannot start %q: %v\n", command.Args[0], err)
	return 126
}

// LookPath finds a program as a shell in the command's place would.
func LookPath(env []string, name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	list, _ := osutil.LookupEnv(env, "PATH")
	for _, dir := range filepath.SplitList(list) {
		// A relative entry would let the tree supply the program.
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && filepath.IsAbs(dir) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && readable(path) {
			return path, nil
		}
	}
	return "", unix.ENOENT
}

// readable tells the files that are shown from those that, without mounts, can
// only be seen to exist.
func readable(path string) bool {
	file, err := os.Open(path)
	osutil.CloseAll(file)
	return err == nil
}
