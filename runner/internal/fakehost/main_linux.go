// Fakehost runs a command as if on a machine that restricts namespaces. It
// only takes rights away, with a seccomp filter that the command inherits.
//
//	fakehost [-user ID] RESTRICTION COMMAND [ARG...]
//
// The restrictions are:
//
//	none       nothing is denied
//	no-userns  no user namespaces; root may still create the other kinds
//	no-mounts  namespaces can be created but are useless, as under AppArmor
//	container  what Docker's default profile denies of the calls that we use
//	no-landlock no Landlock, as on Linux 5.10
//	old-kernel as container, and no Landlock
//
// Started by root, it leaves setuid programs such as sudo working.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/bpf"
)

func main() {
	user := flag.Int("user", 0, "the user and group id to run as")
	flag.Parse()
	if flag.NArg() < 2 {
		log.Fatal("usage: fakehost [-user ID] RESTRICTION COMMAND [ARG...]")
	}
	runtime.LockOSThread() // the filter is this thread's, until it executes
	if err := restrict(flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
	if *user != 0 {
		if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(*user), syscall.Setuid(*user)); err != nil {
			log.Fatal(err)
		}
	}
	log.Fatal(syscall.Exec(flag.Arg(1), flag.Args()[1:], os.Environ()))
}

func restrict(name string) error {
	const anyNamespace = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	mounts := deny(unix.EPERM, unix.SYS_MOUNT, unix.SYS_PIVOT_ROOT, unix.SYS_FSOPEN, unix.SYS_OPEN_TREE, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR)
	container := bpf.Seq(mounts,
		deny(unix.EPERM, unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_PIDFD_GETFD, unix.SYS_KCMP, unix.SYS_KEYCTL),
		denyNamespaces(anyNamespace))
	rules, ok := map[string]bpf.Program{
		"none":        nil,
		"no-userns":   denyNamespaces(unix.CLONE_NEWUSER),
		"no-mounts":   mounts,
		"container":   container,
		"no-landlock": deny(unix.ENOSYS, unix.SYS_LANDLOCK_CREATE_RULESET),
		"old-kernel":  bpf.Seq(deny(unix.ENOSYS, unix.SYS_LANDLOCK_CREATE_RULESET), container),
	}[name]
	if !ok {
		return fmt.Errorf("no restriction is named %q", name)
	}
	if os.Geteuid() != 0 {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
	}
	_, err := bpf.Install(bpf.Seq(bpf.Number(), rules, allow), 0)
	return err
}

var allow = bpf.Return(unix.SECCOMP_RET_ALLOW)

func deny(errno unix.Errno, calls ...uint32) bpf.Program { return bpf.When(bpf.Fail(errno), calls...) }

func denyNamespaces(flags uint32) bpf.Program {
	unlessNew := bpf.Seq(bpf.ArgMasked(0, flags), bpf.When(allow, 0), bpf.Fail(unix.EPERM))
	return bpf.Seq(deny(unix.ENOSYS, unix.SYS_CLONE3), bpf.When(unlessNew, unix.SYS_CLONE, unix.SYS_UNSHARE))
}
