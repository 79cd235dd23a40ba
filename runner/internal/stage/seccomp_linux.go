package stage

import (
	"cmp"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/bpf"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// refusedCalls are those that only an escape would need.
var refusedCalls = map[uint32]string{
	unix.SYS_PTRACE: "ptrace", unix.SYS_PROCESS_VM_READV: "process_vm_readv", unix.SYS_PROCESS_VM_WRITEV: "process_vm_writev",
	unix.SYS_PIDFD_GETFD: "pidfd_getfd", unix.SYS_PROCESS_MADVISE: "process_madvise", unix.SYS_KCMP: "kcmp",
	unix.SYS_SETNS: "setns", unix.SYS_CHROOT: "chroot", unix.SYS_PIVOT_ROOT: "pivot_root",
	unix.SYS_MOUNT: "mount", unix.SYS_UMOUNT2: "umount2", unix.SYS_FSOPEN: "fsopen", unix.SYS_FSCONFIG: "fsconfig", unix.SYS_FSMOUNT: "fsmount",
	unix.SYS_FSPICK: "fspick", unix.SYS_OPEN_TREE: "open_tree", unix.SYS_OPEN_TREE_ATTR: "open_tree_attr", unix.SYS_MOVE_MOUNT: "move_mount",
	unix.SYS_MOUNT_SETATTR: "mount_setattr", unix.SYS_OPEN_BY_HANDLE_AT: "open_by_handle_at", unix.SYS_FANOTIFY_INIT: "fanotify_init",
	unix.SYS_KEYCTL: "keyctl", unix.SYS_ADD_KEY: "add_key", unix.SYS_REQUEST_KEY: "request_key",
	unix.SYS_BPF: "bpf", unix.SYS_PERF_EVENT_OPEN: "perf_event_open", unix.SYS_USERFAULTFD: "userfaultfd", unix.SYS_SYSLOG: "syslog",
	unix.SYS_INIT_MODULE: "init_module", unix.SYS_FINIT_MODULE: "finit_module", unix.SYS_DELETE_MODULE: "delete_module",
	unix.SYS_KEXEC_LOAD: "kexec_load", unix.SYS_KEXEC_FILE_LOAD: "kexec_file_load", unix.SYS_REBOOT: "reboot",
	unix.SYS_SWAPON: "swapon", unix.SYS_SWAPOFF: "swapoff", unix.SYS_ACCT: "acct", unix.SYS_QUOTACTL: "quotactl", unix.SYS_QUOTACTL_FD: "quotactl_fd",
}

// refusedUses names the calls that the filter refuses by their arguments.
var refusedUses = map[uint32]string{
	unix.SYS_CLONE: "clone", unix.SYS_UNSHARE: "unshare", unix.SYS_SECCOMP: "seccomp", unix.SYS_PRLIMIT64: "prlimit64", unix.SYS_IOCTL: "ioctl",
}

// TrapMark tells the filter's SIGSYS from that of a filter of the command's own.
const TrapMark = 0xf4d

// RefusedName names a call that the filter refuses.
func RefusedName(number uint32) string { return cmp.Or(refusedCalls[number], refusedUses[number]) }

// syscallFilter is the seccomp filter of every tier. What it refuses raises
// SIGSYS, which the tracer records and turns into EPERM. A trap outranks an
// error, so the filter of a container cannot hide an attempt by refusing it too.
func syscallFilter(owner wire.Owner) bpf.Program {
	const (
		x32        = 0x40000000
		leakCheck  = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_UNTRACED // how a sanitizer starts its own tracer
		namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	)
	allow, tracer := bpf.Return(unix.SECCOMP_RET_ALLOW), bpf.Return(unix.SECCOMP_RET_TRACE)
	refuse := bpf.Return(unix.SECCOMP_RET_TRAP | TrapMark)
	ifAny := func(arg int, bits uint32) bpf.Program {
		return bpf.Seq(bpf.ArgMasked(arg, bits), bpf.Unless(0, refuse))
	}
	ifPointer := func(arg int, then, otherwise bpf.Program) bpf.Program {
		return bpf.Seq(bpf.Arg(arg), bpf.Unless(0, then), bpf.ArgHigh(arg), bpf.Unless(0, then), otherwise)
	}
	// An init that was not root could not measure a process that is not dumpable.
	var stayDumpable bpf.Program
	if !owner.Switch {
		stayDumpable = bpf.When(bpf.Seq(bpf.Arg(0), bpf.When(bpf.Fail(0), unix.PR_SET_DUMPABLE), allow), unix.SYS_PRCTL)
	}
	return bpf.Seq(
		bpf.NativeNumber(), bpf.Above(x32-1, bpf.Fail(unix.ENOSYS)),

		// A filter cannot see into these. Programs probe for them and do without.
		bpf.When(bpf.Fail(unix.ENOSYS), unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER),
		bpf.When(refuse, slices.Sorted(maps.Keys(refusedCalls))...),

		bpf.When(bpf.Seq(bpf.Arg(0), bpf.When(bpf.Fail(unix.EPERM), leakCheck), ifAny(0, namespaces|unix.CLONE_UNTRACED),
			// Another process could change the directory that the gate has read.
			bpf.ArgMasked(0, unix.CLONE_FS|unix.CLONE_THREAD), bpf.When(refuse, unix.CLONE_FS), allow), unix.SYS_CLONE),
		bpf.When(bpf.Seq(ifAny(0, namespaces|unix.CLONE_NEWTIME), allow), unix.SYS_UNSHARE),
		// A listener outranks the tracer, and could let a refused call through.
		// Without a filter to install, libseccomp only asks whether there is such a thing.
		bpf.When(bpf.Seq(bpf.ArgMasked(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER), bpf.When(allow, 0), ifPointer(2, refuse, bpf.Fail(unix.EINVAL))), unix.SYS_SECCOMP),
		// With no descriptors left, init could not look at a program.
		bpf.When(bpf.Seq(bpf.Arg(0), bpf.When(allow, 0), ifPointer(2, refuse, allow)), unix.SYS_PRLIMIT64),
		bpf.When(bpf.Seq(bpf.Arg(1), bpf.When(refuse, unix.TIOCSTI, unix.TIOCLINUX), allow), unix.SYS_IOCTL),

		// Some families, such as vsock, know nothing of network namespaces.
		bpf.When(bpf.Seq(bpf.Arg(0), bpf.When(allow, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6),
			bpf.When(bpf.Seq(bpf.Arg(2), bpf.When(allow, unix.NETLINK_ROUTE), bpf.Fail(unix.EPROTONOSUPPORT)), unix.AF_NETLINK),
			bpf.Fail(unix.EAFNOSUPPORT)), unix.SYS_SOCKET, unix.SYS_SOCKETPAIR),
		stayDumpable,
		// These the tracer only looks at.
		bpf.When(tracer, unix.SYS_CONNECT),
		bpf.When(ifPointer(4, tracer, allow), unix.SYS_SENDTO),
		allow,
	)
}
