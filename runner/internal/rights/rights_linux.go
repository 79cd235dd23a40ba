// Package rights has a process give up what it needed to build a sandbox.
package rights

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
	"kernel.org/pub/linux/libs/security/libcap/psx"

	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// runtimeCalls are what Go's runtime, a C library's threads and a [wire.Conn] need.
var runtimeCalls = []uint32{
	unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY,
	unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MADVISE, unix.SYS_MPROTECT, unix.SYS_BRK, unix.SYS_RSEQ, unix.SYS_SET_ROBUST_LIST,
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
	unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_TGKILL, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
	unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EVENTFD2,
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_CLOSE, unix.SYS_FCNTL, unix.SYS_SENDMSG, unix.SYS_RECVMSG, unix.SYS_SHUTDOWN,
}

// Keep leaves every thread of this process as owner, with those of capabilities
// that it has, and with the system calls of the runtime and those that the
// rules allow. No rule may allow execve, so nothing can bring a right back.
func Keep(owner wire.Owner, capabilities uint32, rules ...bpf.Program) error {
	if err := become(owner, capabilities, psx.Syscall3); err != nil {
		return fmt.Errorf("giving up rights: %w", err)
	}
	runtime.LockOSThread() // the filter passes no_new_privs on from this thread to the others
	defer runtime.UnlockOSThread()
	refuse := bpf.Fail(unix.ENOSYS)
	filter := bpf.Seq(bpf.NativeNumber(), bpf.Seq(rules...), bpf.Allow(runtimeCalls...),
		bpf.When(bpf.Seq(bpf.ArgMasked(0, unix.CLONE_THREAD), bpf.Allow(unix.CLONE_THREAD), refuse), unix.SYS_CLONE), refuse)
	// A change of user may have made the process dumpable again.
	err := errors.Join(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if err == nil {
		_, err = bpf.Install(filter, unix.SECCOMP_FILTER_FLAG_TSYNC|unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH)
	}
	return os.NewSyscallError("seccomp", err)
}

// DropAll leaves the calling thread, and what it executes, as owner and without
// any capability.
func DropAll(owner wire.Owner) error {
	// This fails past the last capability, and without CAP_SETPCAP. Then
	// no_new_privs alone keeps the bounding set from giving anything back.
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
	return errors.Join(
		become(owner, 0, syscall.RawSyscall),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		// The host's handler of core dumps runs outside the sandbox. 1, unlike
		// 0, also stops those that are piped to a program.
		osutil.Ignore(unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{Cur: 1, Max: 1}), unix.EPERM),
	)
}

// These are global so that they stay where they are while call has only their addresses.
var (
	header = unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	sets   [2]unix.CapUserData
)

// become changes credentials, which are each thread's own, by way of call.
func become(owner wire.Owner, capabilities uint32, call func(number, a, b, c uintptr) (uintptr, uintptr, unix.Errno)) error {
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return err
	}
	capabilities &= sets[0].Permitted
	sets = [2]unix.CapUserData{{Effective: capabilities, Permitted: capabilities}}
	var calls [][4]uintptr
	if uid, gid := uintptr(owner.UID), uintptr(owner.GID); owner.Switch {
		calls = [][4]uintptr{{unix.SYS_PRCTL, unix.PR_SET_KEEPCAPS, 1}, {unix.SYS_SETGROUPS}, {unix.SYS_SETRESGID, gid, gid, gid}, {unix.SYS_SETRESUID, uid, uid, uid}}
	}
	for _, c := range append(calls, [4]uintptr{unix.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets))}) {
		if _, _, errno := call(c[0], c[1], c[2], c[3]); errno != 0 {
			return errno
		}
	}
	return nil
}
