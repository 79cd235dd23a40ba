package conformance

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/bpf"
)

func startTrue(attr *syscall.SysProcAttr) error {
	cmd := exec.Command("true")
	cmd.SysProcAttr = attr
	return cmd.Run()
}

// ownFilter puts this thread under a filter that gives one call the action.
func ownFilter(call, action uint32, flags uintptr) error {
	runtime.LockOSThread()
	check(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	return errorOf(bpf.Install(bpf.Seq(bpf.Number(), bpf.When(bpf.Return(action), call), bpf.Return(unix.SECCOMP_RET_ALLOW)), flags))
}

var escapeAttempts = map[string]attempt{
	"an untraced child":           func(world) error { return startTrue(&syscall.SysProcAttr{Cloneflags: unix.CLONE_UNTRACED}) },
	"a shared working directory":  func(world) error { return startTrue(&syscall.SysProcAttr{Cloneflags: unix.CLONE_FS}) },
	"clone into a user namespace": func(world) error { return startTrue(&syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}) },
	"a user namespace":            func(world) error { return exec.Command("unshare", "--user", "true").Run() },
	"ptrace":                      func(world) error { return startTraced() },
	"clone3": func(world) error {
		if err := raw(unix.SYS_CLONE3); !errors.Is(err, unix.EINVAL) { // it got as far as its arguments
			return err
		}
		return nil
	},
	"a seccomp listener": func(world) error {
		return ownFilter(unix.SYS_ACCT, unix.SECCOMP_RET_USER_NOTIF, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	},
	"io_uring": func(world) error {
		var params [120]byte
		_, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0)
		return asError(errno)
	},
	"keyring": func(world) error { return errorOf(unix.KeyctlGetKeyringID(unix.KEY_SPEC_PROCESS_KEYRING, true)) },
	"write memory through /proc": func(world) error {
		return errorOf(os.OpenFile("/proc/self/mem", os.O_WRONLY, 0))
	},
	"process_vm_writev": func(world) error {
		word := new(byte)
		return errorOf(unix.ProcessVMWritev(os.Getpid(), []unix.Iovec{{Base: word, Len: 1}}, []unix.RemoteIovec{{Base: uintptr(unsafe.Pointer(word)), Len: 1}}, 0))
	},
	"take the parent's descriptors away": func(world) error {
		var limit unix.Rlimit
		if err := unix.Prlimit(os.Getppid(), unix.RLIMIT_NOFILE, nil, &limit); err != nil {
			return err
		}
		return unix.Prlimit(os.Getppid(), unix.RLIMIT_NOFILE, &limit, nil) // as it was, for the unconfined run
	},
}

func startTraced() error {
	runtime.LockOSThread()
	cmd := exec.Command("true")
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Kill()
}

// parts are helpers of the tests of the gate and the limits.
var parts = map[string]attempt{
	// A filter of the command's own can ask for the tracer, with data of its choice.
	"trace a refused call": func(world) error {
		check(ownFilter(unix.SYS_KCMP, unix.SECCOMP_RET_TRACE|42, 0))
		return expectError(raw(unix.SYS_KCMP, uintptr(os.Getpid()), uintptr(os.Getpid())), unix.EPERM)
	},
	// So does Docker's default profile.
	"make a call that another filter refuses too": func(world) error {
		check(ownFilter(unix.SYS_KCMP, unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM), 0))
		return expectError(raw(unix.SYS_KCMP, uintptr(os.Getpid()), uintptr(os.Getpid())), unix.EPERM)
	},
	"fill deleted files that are only mapped": func(w world) error {
		for range 20 {
			file := must(os.CreateTemp(w.Home, ""))
			check(os.Remove(file.Name()))
			_, _ = file.Write(make([]byte, 1<<20))
			must(unix.Mmap(int(file.Fd()), 0, 1<<20, unix.PROT_READ, unix.MAP_SHARED))
			check(file.Close())
		}
		return linger()
	},
	"fill a deleted file out of sight": func(w world) error {
		check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
		file := must(os.OpenFile(w.Home, os.O_WRONLY|unix.O_TMPFILE, 0o600))
		defer file.Close()
		_, _ = file.Write(make([]byte, 20<<20))
		return linger()
	},
	"exec from a thread": func(world) error {
		runtime.LockOSThread()
		failure := make(chan error)
		go func() { failure <- unix.Exec("/bin/echo", []string{"echo", "from a thread"}, nil) }()
		return <-failure
	},
	"exec a memfd": func(world) error {
		fd := must(unix.MemfdCreate("echo", 0))
		must(unix.Write(fd, must(os.ReadFile("/bin/echo"))))
		return unix.Exec(fmt.Sprint("/proc/self/fd/", fd), []string{"echo", "it ran"}, nil)
	},
	"exec with exit refused": func(world) error {
		check(ownFilter(unix.SYS_EXIT_GROUP, unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM), 0))
		return unix.Exec("/bin/echo", []string{"echo", "it ran"}, nil)
	},
	// Go's runtime takes a signal that was queued, not sent, for a fault of its own.
	"queue signals at init": func(world) error {
		const queued = -1 // SI_QUEUE
		// Asked once: should init die, whoever adopts this process is no target.
		first := os.Getppid()
		for signal := range int32(64) {
			info := unix.Siginfo{Signo: signal + 1, Code: queued}
			_, _, _ = unix.Syscall(unix.SYS_RT_SIGQUEUEINFO, uintptr(first), uintptr(info.Signo), uintptr(unsafe.Pointer(&info)))
			time.Sleep(time.Millisecond)
		}
		return unix.Exec("/bin/echo", []string{"echo", "went on"}, nil)
	},
	"ask a name server": func(world) error { // on the sandbox's own loopback, where there is none
		fd := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
		return expectError(unix.Connect(fd, loopback(53)), unix.ECONNREFUSED)
	},
	"fill memory": fillMemory,
	"fill memory out of sight": func(w world) error {
		check(unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
		go func() {
			time.Sleep(50 * time.Millisecond)
			check(fillMemory(w))
		}()
		return raw(unix.SYS_EXIT) // of the first thread alone
	},
	"fill a memfd": func(world) error {
		check(unix.Fallocate(must(unix.MemfdCreate("big", 0)), 0, 0, 512<<20))
		return linger()
	},
}

func fillMemory(world) error {
	for range 64 {
		must(unix.Mmap(-1, 0, 8<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE))
	}
	return linger()
}

func init() { runtime.LockOSThread() } // so that a part starts on the first thread

func linger() error {
	time.Sleep(patience)
	return nil
}
