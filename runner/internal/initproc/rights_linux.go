package initproc

import (
	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/bpf"
)

// tracingCapabilities let init see into a process that has closed itself to its
// own user, and into a directory that the command has made unreadable.
const tracingCapabilities = 1<<unix.CAP_SYS_PTRACE | 1<<unix.CAP_DAC_READ_SEARCH

// tracingCalls is the rule for what init does once the sandbox is built. It can
// attach to no further process, and open no file for writing.
func tracingCalls() bpf.Program {
	const writing = unix.O_ACCMODE | unix.O_CREAT | unix.O_TRUNC
	refuse := bpf.Fail(unix.EPERM)
	return bpf.Seq(
		bpf.When(bpf.Seq(bpf.Arg(0), bpf.Allow(
			unix.PTRACE_CONT, unix.PTRACE_SYSCALL, unix.PTRACE_LISTEN, unix.PTRACE_GETEVENTMSG, unix.PTRACE_GET_SYSCALL_INFO,
			unix.PTRACE_GETSIGINFO, unix.PTRACE_GETREGSET, unix.PTRACE_SETREGSET, unix.PTRACE_PEEKTEXT, unix.PTRACE_POKETEXT,
		), refuse), unix.SYS_PTRACE),
		bpf.When(bpf.Seq(bpf.ArgMasked(2, writing), bpf.Allow(0), refuse), unix.SYS_OPENAT),
		bpf.When(bpf.Seq(bpf.Arg(1), bpf.Allow(
			unix.TIOCINQ, unix.SECCOMP_IOCTL_NOTIF_RECV, unix.SECCOMP_IOCTL_NOTIF_SEND, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unix.SECCOMP_IOCTL_NOTIF_ADDFD,
		), refuse), unix.SYS_IOCTL),
		bpf.Allow(unix.SYS_WAIT4, unix.SYS_KILL, unix.SYS_PROCESS_VM_READV, unix.SYS_INOTIFY_INIT1, unix.SYS_INOTIFY_ADD_WATCH,
			unix.SYS_NEWFSTATAT, unix.SYS_FSTAT, unix.SYS_FSTATFS, unix.SYS_READLINKAT, unix.SYS_GETDENTS64, unix.SYS_LSEEK, unix.SYS_PREAD64),
	)
}
