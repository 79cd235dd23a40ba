package runner

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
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
		if to, ok := readAddress(tid, info.args[at]); ok && isOutside(to) {
			t.reportNetwork(tid, to.String())
		}
		return nil
	}
	name := cmp.Or(refusedCalls[number], refusedUses[number])
	if name == "" {
		return skipSyscall(tid, unix.ENOSYS) // as if there were no tracer
	}
	if p := t.firstReport(tid, name); p != nil {
		t.report(RefusedSyscall{ID: p.id, File: p.file, Name: name})
	}
	return skipSyscall(tid, unix.EPERM)
}

func (t *tracer) reportNetwork(tid int, address string) {
	if p := t.firstReport(tid, address); p != nil {
		t.report(NetworkAttempt{ID: p.id, File: p.file, Address: address})
	}
}

// firstReport returns the thread's program, unless what is old news about it.
func (t *tracer) firstReport(tid int, what string) *program {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.tasks[tid]
	if p == nil || p.program.reported[what] || len(p.program.reported) >= maxReports {
		return nil
	}
	if p.program.reported == nil {
		p.program.reported = map[string]bool{}
	}
	p.program.reported[what] = true
	return p.program
}

func isOutside(to netip.AddrPort) bool {
	const dns = 53
	return to.Port() == dns || (!to.Addr().IsLoopback() && !to.Addr().IsUnspecified())
}

func readAddress(tid int, pointer uint64) (netip.AddrPort, bool) {
	raw := readMemory(tid, pointer, unix.SizeofSockaddrInet6)
	var ip netip.Addr
	switch {
	case len(raw) >= 8 && binary.NativeEndian.Uint16(raw) == unix.AF_INET:
		ip = netip.AddrFrom4([4]byte(raw[4:]))
	case len(raw) >= 24 && binary.NativeEndian.Uint16(raw) == unix.AF_INET6:
		ip = netip.AddrFrom16([16]byte(raw[8:])).Unmap()
	default:
		return netip.AddrPort{}, false
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(raw[2:])), true
}
