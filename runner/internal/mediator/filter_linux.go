package mediator

import (
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/bpf"
)

// FilterFlags are the flags to load [Filter] with. Once we have received a
// call, a signal must not restart it, or a connect would be made twice.
const FilterFlags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV

// lastKnownCall ends the system calls that were weighed for this filter. Later
// ones fail with ENOSYS, so that a new kernel brings no new way around it.
const lastKnownCall = unix.SYS_FILE_SETATTR

// Filter returns the seccomp program whose listener [Serve] answers. It only
// adds to the sandbox's main filter, which refuses foreign architectures.
// With signalsScoped, Landlock confines signals and they are left to it.
func Filter(signalsScoped bool) bpf.Program {
	allow, ask := bpf.Return(unix.SECCOMP_RET_ALLOW), bpf.Return(unix.SECCOMP_RET_USER_NOTIF)
	noFastOpen := func(flags int) bpf.Program { // it connects without connect
		return bpf.Seq(bpf.ArgMasked(flags, unix.MSG_FASTOPEN), bpf.When(allow, 0), bpf.Fail(unix.EOPNOTSUPP))
	}
	rules := []bpf.Program{
		bpf.Number(),
		bpf.Above(lastKnownCall, bpf.Fail(unix.ENOSYS)),
		bpf.When(ask, unix.SYS_SOCKET, unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_CONNECT),
		bpf.When(ask, slices.Sorted(maps.Keys(metadataCalls()))...),

		// One end of a datagram pair can still send to any address.
		bpf.When(bpf.Seq(bpf.ArgMasked(1, 0xf), bpf.When(allow, unix.SOCK_STREAM, unix.SOCK_SEQPACKET), bpf.Fail(unix.EPROTONOSUPPORT)), unix.SYS_SOCKETPAIR),
		bpf.When(noFastOpen(3), unix.SYS_SENDTO, unix.SYS_SENDMMSG),
		bpf.When(noFastOpen(2), unix.SYS_SENDMSG),
		bpf.When(socketOptions(), unix.SYS_SETSOCKOPT),

		// These make the kernel signal, or hold up, another process.
		bpf.When(bpf.Seq(bpf.Arg(1), bpf.When(bpf.Fail(unix.EPERM), unix.F_SETOWN, unix.F_SETOWN_EX, unix.F_SETSIG, unix.F_SETLEASE), allow), unix.SYS_FCNTL),
		bpf.When(ioctls(), unix.SYS_IOCTL),

		// Programs take this as a file system without attributes, and go on.
		bpf.When(bpf.Fail(unix.EOPNOTSUPP),
			unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
			unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT,
			unix.SYS_FILE_SETATTR),

		// There is no IPC namespace, and these objects have no path.
		bpf.When(bpf.Fail(unix.ENOSYS),
			unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL,
			unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
			unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
			unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK),
	}
	const ioprioWhoProcess = 1
	oneTask := func(which uint32) bpf.Program { // not a whole group or user
		return bpf.Seq(bpf.Arg(0), bpf.When(bpf.Seq(bpf.Arg(1), bpf.When(allow, 0), ask), which), bpf.Fail(unix.EPERM))
	}
	rules = append(rules,
		bpf.When(oneTask(unix.PRIO_PROCESS), unix.SYS_SETPRIORITY),
		bpf.When(oneTask(ioprioWhoProcess), unix.SYS_IOPRIO_SET),
		bpf.When(bpf.Seq(bpf.Arg(0), bpf.When(allow, 0), ask),
			unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETATTR, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER),
	)
	if !signalsScoped {
		rules = append(rules,
			bpf.When(ask, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO),
			bpf.When(bpf.Fail(unix.ENOSYS), unix.SYS_PIDFD_SEND_SIGNAL), // programs fall back on kill
		)
	}
	return bpf.Seq(append(rules, allow)...)
}

// socketOptions refuses the options that share a port or steer packets.
func socketOptions() bpf.Program {
	allow, refuse := bpf.Return(unix.SECCOMP_RET_ALLOW), bpf.Fail(unix.ENOPROTOOPT)
	return bpf.Seq(bpf.Arg(1),
		bpf.When(bpf.Seq(bpf.Arg(2),
			// Most servers insist on it, but it would let an outsider bind the
			// port after a shutdown(2). So it succeeds and does nothing.
			bpf.When(bpf.Fail(0), unix.SO_REUSEADDR),
			bpf.When(refuse, unix.SO_REUSEPORT, unix.SO_BINDTODEVICE, unix.SO_BINDTOIFINDEX),
			allow), unix.SOL_SOCKET),
		bpf.When(bpf.Seq(bpf.Arg(2), bpf.When(allow, unix.IP_TOS, unix.IP_TTL, unix.IP_RECVERR), refuse), unix.SOL_IP),
		bpf.When(allow, unix.SOL_TCP),
		refuse)
}

// ioctls allows the requests of terminals and pipes, and a few that only read
// or that need a file open for writing. File systems have many more that
// change a file through a descriptor opened for reading.
func ioctls() bpf.Program {
	const fsIocFiemap = 0xc020660b
	allow := bpf.Return(unix.SECCOMP_RET_ALLOW)
	return bpf.Seq(
		bpf.Arg(1), bpf.When(allow, unix.FICLONE, unix.FICLONERANGE, unix.FS_IOC_GETFLAGS, fsIocFiemap),
		bpf.ArgMasked(1, 0xff00), bpf.When(allow, 'T'<<8),
		bpf.Fail(unix.ENOTTY))
}
