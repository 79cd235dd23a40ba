package runner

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
	"github.com/fumehood/fumehood/runner/internal/landlock"
	"github.com/fumehood/fumehood/runner/internal/mediator"
)

// confinement is what the stage does to itself.
type confinement struct {
	Owner    owner
	Landlock landlock.Policy
	Mediated bool // there are no namespaces
}

// playStage gives up every right and then becomes the command. All of it
// concerns this thread alone: the runtime's others end with the exec.
func playStage(init *link) error {
	// If memory runs out, the kernel is to pick the sandbox and not the runner.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	if err := init.send(message{Kind: msgReady}); err != nil {
		return err
	}
	build, err := init.expect(msgBuild)
	if err != nil {
		return err
	}
	listener, err := build.Confinement.apply()
	if err != nil {
		return err
	}
	if err := init.send(message{Kind: msgReady}, listener...); err != nil {
		return err
	}
	closeAll(listener...)
	m, err := init.expect(msgStart)
	if err != nil {
		return err
	}
	for i, stream := range m.files {
		if err := unix.Dup3(int(stream.Fd()), i, 0); err != nil {
			return err
		}
	}
	if err := m.Start.writeHome(); err != nil {
		return fmt.Errorf("filling HOME: %w", err)
	}
	if err := os.Chdir(m.Start.Dir); err != nil {
		return err
	}
	os.Exit(m.Start.exec())
	return nil
}

// apply returns the listener for the mediator, if there is one.
func (c *confinement) apply() (listener []*os.File, err error) {
	if err := dropPrivileges(c.Owner); err != nil {
		return nil, fmt.Errorf("dropping privileges: %w", err)
	}
	if err := c.Landlock.Restrict(); err != nil {
		return nil, fmt.Errorf("applying Landlock: %w", err)
	}
	if c.Mediated { // first, since the main filter refuses listeners
		file, err := fileOf(bpf.Install(mediator.Filter(c.Landlock.ABI >= landlock.ScopedSignal), mediator.FilterFlags))
		if err != nil {
			return nil, fmt.Errorf("asking for seccomp notifications: %w", err)
		}
		listener = append(listener, file)
	}
	if _, err := bpf.Install(syscallFilter(), 0); err != nil {
		return nil, fmt.Errorf("applying seccomp: %w", err)
	}
	return listener, nil
}

func dropPrivileges(o owner) error {
	// This fails past the last capability, and without CAP_SETPCAP. Then
	// no_new_privs alone keeps the bounding set from giving anything back.
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
	if o.Switch {
		uid, gid := uintptr(o.UID), uintptr(o.GID)
		for _, call := range [][4]uintptr{{unix.SYS_SETGROUPS}, {unix.SYS_SETRESGID, gid, gid, gid}, {unix.SYS_SETRESUID, uid, uid, uid}} {
			if _, _, errno := unix.RawSyscall(call[0], call[1], call[2], call[3]); errno != 0 {
				return errno
			}
		}
	}
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		// The host's handler of core dumps runs outside the sandbox. 1, unlike
		// 0, also stops those that are piped to a program.
		ignore(unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}), unix.EPERM),
	)
}

func ignore(err, expected error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

func (s *start) writeHome() error {
	for name, content := range s.HomeFiles {
		if !fs.ValidPath(name) {
			return fmt.Errorf("%q is not a clean relative path", name)
		}
		path := filepath.Join(s.Home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// exec returns only if the command cannot start, with a shell's status for that.
func (s *start) exec() (status int) {
	path, err := s.lookPath(s.Args[0])
	if err == nil {
		err = syscall.Exec(path, s.Args, s.Env)
	}
	if errors.Is(err, unix.ENOEXEC) {
		err = syscall.Exec("/bin/sh", append([]string{"sh", path}, s.Args[1:]...), s.Env)
	}
	if errors.Is(err, unix.ENOENT) {
		fmt.Fprintf(os.Stderr, "fumehood: %q, or its interpreter, was not found in the sandbox; put it on PATH, or show its directory with read\n", s.Args[0])
		return 127
	}
	fmt.Fprintf(os.Stderr, "fumehood: cannot start %q: %v\n", s.Args[0], err)
	return 126
}

// lookPath finds a program as a shell in the command's place would.
func (s *start) lookPath(name string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	list, _ := lookupEnv(s.Env, "PATH")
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
	closeAll(file)
	return err == nil
}
