package initproc

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// skipSyscall makes the call at which tid is stopped fail with errno.
func skipSyscall(tid int, errno unix.Errno) error {
	var regs unix.PtraceRegs
	if err := unix.PtraceGetRegs(tid, &regs); err != nil {
		return err
	}
	regs.Orig_rax, regs.Rax = ^uint64(0), -uint64(errno)
	return unix.PtraceSetRegs(tid, &regs)
}

// refusalCode is a program that writes the size bytes after it to stderr, and
// exits with 126.
func refusalCode(size int) []byte {
	code := []byte{
		0xba, 0, 0, 0, 0, // mov edx, size
		0x48, 0x8d, 0x35, 26, 0, 0, 0, // lea rsi, [the end of this code]
		0xbf, 2, 0, 0, 0, // mov edi, 2
		0xb8, unix.SYS_WRITE, 0, 0, 0, // mov eax, write
		0x0f, 0x05, // syscall
		0xbf, 126, 0, 0, 0, // mov edi, 126
		0xb8, unix.SYS_EXIT_GROUP, 0, 0, 0, // mov eax, exit_group
		0x0f, 0x05, // syscall
		0x0f, 0x0b, // ud2, in case a filter of the command's own refused that
	}
	binary.LittleEndian.PutUint32(code[1:], uint32(size))
	return code
}
