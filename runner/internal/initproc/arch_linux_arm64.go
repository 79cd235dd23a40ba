package initproc

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"
)

// skipSyscall makes the call at which tid is stopped fail with errno.
func skipSyscall(tid int, errno unix.Errno) error {
	none := int32(-1)
	vector := unix.Iovec{Base: (*byte)(unsafe.Pointer(&none)), Len: 4}
	if _, _, e := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_SETREGSET, uintptr(tid), unix.NT_ARM_SYSTEM_CALL, uintptr(unsafe.Pointer(&vector)), 0, 0); e != 0 {
		return e
	}
	var regs unix.PtraceRegs
	if err := unix.PtraceGetRegs(tid, &regs); err != nil {
		return err
	}
	regs.Regs[0] = -uint64(errno)
	return unix.PtraceSetRegs(tid, &regs)
}

// refusalCode is a program that writes the size bytes after it to stderr, and
// exits with 126.
func refusalCode(size int) (code []byte) {
	mov := func(register, value uint32) uint32 { return 0xd2800000 | value<<5 | register }
	const svc, udf = 0xd4000001, 0
	for _, instruction := range []uint32{
		0x10000001 | 9<<5, // adr x1, the end of these 9 instructions
		mov(0, 2), mov(2, uint32(size)), mov(8, unix.SYS_WRITE), svc,
		mov(0, 126), mov(8, unix.SYS_EXIT_GROUP), svc,
		udf, // in case a filter of the command's own refused that
	} {
		code = binary.LittleEndian.AppendUint32(code, instruction)
	}
	return code
}
