package initproc

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/proc"
	"github.com/fumehood/fumehood/runner/internal/stage"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// maxReports bounds the refusals and network attempts reported for one program.
const maxReports = 64

// judgeSyscall handles a call that a filter passed to the tracer. It goes by the
// call's number alone, since a filter of the command's own can supply the rest.
func (t *tracer) judgeSyscall(tid int) error {
	var info struct { // struct ptrace_syscall_info
		_      [24]byte
		number uint64
		args   [6]uint64
		_      uint64
	}
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(tid), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0); errno != 0 {
		return errno
	}
	number := uint32(info.number)
	if at, ok := map[uint32]int{unix.SYS_CONNECT: 1, unix.SYS_SENDTO: 4}[number]; ok {
		const dns = 53
		if to, ok := wire.ParseAddress(proc.Memory(tid, info.args[at], unix.SizeofSockaddrInet6)); ok && (to.Port == dns || !to.Local()) {
			t.reportAttempt(tid, wire.Attempt{Address: to})
		}
		return nil
	}
	return skipSyscall(tid, unix.ENOSYS) // as if there were no tracer
}

// trapped handles a SIGSYS, and returns the signal that the thread is to get.
func (t *tracer) trapped(tid int) (unix.Signal, error) {
	const bySeccomp = 1
	var info struct { // siginfo_t
		_, mark, code int32
		_             uint64
		number        uint32
		_             [100]byte
	}
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0, uintptr(unsafe.Pointer(&info)), 0, 0); errno != 0 {
		return 0, errno
	}
	name := stage.RefusedName(info.number)
	if info.code != bySeccomp || name == "" {
		return unix.SIGSYS, nil
	}
	if t.reportAttempt(tid, wire.Attempt{Syscall: name}); info.mark != stage.TrapMark {
		return unix.SIGSYS, nil
	}
	return 0, skipSyscall(tid, unix.EPERM)
}

// reportAttempt reports what a thread tried, unless its program has tried that before.
func (t *tracer) reportAttempt(tid int, a wire.Attempt) {
	t.mu.Lock()
	p := t.tasks[tid]
	isNew := p != nil && !p.program.reported[a] && len(p.program.reported) < maxReports
	if isNew {
		if p.program.reported == nil {
			p.program.reported = map[wire.Attempt]bool{}
		}
		p.program.reported[a] = true
		a.ID, a.File = p.program.id, p.program.file
	}
	t.mu.Unlock()
	if isNew {
		t.report(wire.Event{Attempt: &a})
	}
}
