//go:build !purego

#include "textflag.h"

// MEMBERS sets the top bit in Y2 for the bytes of Y0 that are in a class. A
// shuffle by a byte from 0x80 up yields zero, so those are in none.
#define MEMBERS(row) \
	VPSHUFB  Y0, row, Y2 \
	VPAND    Y1, Y2, Y2  \
	VPADDUSB Y12, Y2, Y2

#define STORE(out) \
	VPMOVMSKB Y2, AX \
	MOVL      AX, (out)(DI)

// HALF classifies 32 bytes. Those from 0xc0 up, whose two top bits are set, are
// added to the special ones.
#define HALF(in, out) \
	VMOVDQU in(SI), Y0  \
	VPSRLW  $4, Y0, Y1  \
	VPAND   Y11, Y1, Y1 \
	VPSHUFB Y1, Y10, Y1 \
	VPADDB  Y0, Y0, Y3  \
	VPAND   Y0, Y3, Y3  \
	MEMBERS(Y4)         \
	VPOR    Y3, Y2, Y2  \
	STORE(out)          \
	MEMBERS(Y5)         \
	STORE(out+8)        \
	MEMBERS(Y6)         \
	STORE(out+16)       \
	MEMBERS(Y7)         \
	STORE(out+24)       \
	MEMBERS(Y8)         \
	STORE(out+32)       \
	MEMBERS(Y9)         \
	STORE(out+40)

// func classifyVector(text *byte, words *markWord, count int, rows *[7][16]byte)
TEXT ·classifyVector(SB), NOSPLIT, $0-32
	MOVQ text+0(FP), SI
	MOVQ words+8(FP), DI
	MOVQ count+16(FP), CX
	MOVQ rows+24(FP), DX

	VBROADCASTI128 (DX), Y4
	VBROADCASTI128 16(DX), Y5
	VBROADCASTI128 32(DX), Y6
	VBROADCASTI128 48(DX), Y7
	VBROADCASTI128 64(DX), Y8
	VBROADCASTI128 80(DX), Y9
	VBROADCASTI128 96(DX), Y10
	VPCMPEQB       Y12, Y12, Y12
	VPSRLW         $12, Y12, Y11
	VPACKUSWB      Y11, Y11, Y11 // 0x0f in each byte
	VPSRLW         $9, Y12, Y12
	VPACKUSWB      Y12, Y12, Y12 // 0x7f, which carries any other bit to the top

loop:
	HALF(0, 0)
	HALF(32, 4)
	ADDQ $64, SI
	ADDQ $48, DI
	DECQ CX
	JNZ  loop

	VZEROUPPER
	RET
