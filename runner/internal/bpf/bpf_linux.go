// Package bpf builds seccomp filters from parts that read as their rules do.
package bpf

import (
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Program is classic BPF over the kernel's struct seccomp_data.
type Program = []unix.SockFilter

// Seq joins parts.
func Seq(parts ...Program) Program { return slices.Concat(parts...) }

func load(offset uint32) Program {
	return Program{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// Number loads the system call's number.
func Number() Program { return load(0) }

// NativeNumber is Number, but kills a process that calls by the numbering of
// another architecture.
func NativeNumber() Program {
	native := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	return Seq(load(4), Unless(native, Return(unix.SECCOMP_RET_KILL_PROCESS)), Number())
}

// Arg loads the low half of an argument, which is all that the kernel reads of an int.
func Arg(i int) Program { return load(16 + 8*uint32(i)) }

// ArgHigh loads the high half of an argument.
func ArgHigh(i int) Program { return load(20 + 8*uint32(i)) }

// ArgMasked loads the bits of an argument that are in mask.
func ArgMasked(i int, mask uint32) Program {
	return append(Arg(i), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask})
}

// Return ends the filter with a SECCOMP_RET action.
func Return(action uint32) Program { return Program{{Code: unix.BPF_RET | unix.BPF_K, K: action}} }

// Fail ends the call with errno.
func Fail(errno unix.Errno) Program { return Return(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// When runs then, which must return, if the loaded word is one of values.
func When(then Program, values ...uint32) Program {
	tests := make(Program, len(values))
	for i, value := range values {
		tests[i] = unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: jump(len(values) - 1 - i)}
	}
	tests[len(tests)-1].Jf = jump(len(then))
	return Seq(tests, then)
}

// Allow lets the call through if the loaded word is one of values.
func Allow(values ...uint32) Program { return When(Return(unix.SECCOMP_RET_ALLOW), values...) }

// Unless runs then, which must return, if the loaded word is not value.
func Unless(value uint32, then Program) Program {
	return Seq(Program{{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: jump(len(then))}}, then)
}

// Above runs then, which must return, if the loaded word exceeds value.
func Above(value uint32, then Program) Program {
	return Seq(Program{{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: value, Jf: jump(len(then))}}, then)
}

func jump(distance int) uint8 {
	if distance > 255 {
		panic("bpf: a rule is too long to jump over")
	}
	return uint8(distance)
}

// Install puts the calling thread under the filter. It returns the listener,
// if flags ask for one.
func Install(filter Program, flags uintptr) (listener int, err error) {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}
