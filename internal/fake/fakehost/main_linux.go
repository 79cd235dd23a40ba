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
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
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
	container := slices.Concat(mounts,
		deny(unix.EPERM, unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_PIDFD_GETFD, unix.SYS_KCMP, unix.SYS_KEYCTL),
		denyNamespaces(anyNamespace))
	rules, ok := map[string][]unix.SockFilter{
		"none":       nil,
		"no-userns":  denyNamespaces(unix.CLONE_NEWUSER),
		"no-mounts":  mounts,
		"container":  container,
		"old-kernel": slices.Concat(deny(unix.ENOSYS, unix.SYS_LANDLOCK_CREATE_RULESET), container),
	}[name]
	if !ok {
		return fmt.Errorf("no restriction is named %q", name)
	}
	filter := slices.Concat([]unix.SockFilter{load(0)}, rules, []unix.SockFilter{ret(unix.SECCOMP_RET_ALLOW)})
	if os.Geteuid() != 0 {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return err
		}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

func deny(errno unix.Errno, calls ...uint32) (rules []unix.SockFilter) {
	for _, call := range calls {
		rules = append(rules, jump(unix.BPF_JEQ, call, 0, 1), ret(unix.SECCOMP_RET_ERRNO|uint32(errno)))
	}
	return rules
}

// denyNamespaces must be the last rule, since it loads an argument.
func denyNamespaces(flags uint32) []unix.SockFilter {
	return append(deny(unix.ENOSYS, unix.SYS_CLONE3),
		jump(unix.BPF_JEQ, unix.SYS_CLONE, 1, 0),
		jump(unix.BPF_JEQ, unix.SYS_UNSHARE, 0, 3),
		load(16),
		jump(unix.BPF_JSET, flags, 0, 1),
		ret(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM)))
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, yes, no uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: yes, Jf: no}
}

func ret(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}
