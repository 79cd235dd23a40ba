//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// BITS gathers a bit from each byte of v.
#define BITS(v, out) \
	VAND  V30.B16, v.B16, V7.B16 \
	VADDP V7.B16, V7.B16, V7.B16 \
	VADDP V7.B16, V7.B16, V7.B16 \
	VADDP V7.B16, V7.B16, V7.B16 \
	VMOV  V7.H[0], out

// KEEP writes the first eight bytes of v, but for those whose bits are next in R5.
#define KEEP(v) \
	AND   $0xff, R5, R6          \
	LSR   $8, R5                 \
	FMOVD (R3)(R6<<3), F5        \
	VTBL  V5.B8, [v.B16], V5.B8  \
	FMOVD F5, (R0)               \
	FMOVD R6, F5                 \
	VCNT  V5.B8, V5.B8           \
	FMOVD F5, R6                 \
	ADD   $8, R0                 \
	SUB   R6, R0

// func undoVector(out, source *byte, blocks int, t *stretchTables, rows *[7][16]byte) (read, written int)
TEXT ·undoVector(SB), NOSPLIT, $0-56
	MOVD out+0(FP), R0
	MOVD source+8(FP), R1
	MOVD blocks+16(FP), R2
	MOVD t+24(FP), R3
	MOVD rows+32(FP), R4

	LSL    $1, R2                     // halves of blocks
	VLD1.P 32(R3), [V16.B16, V17.B16] // the letters and their values, which leaves R3 at kept
	FMOVQ  (16*const_special)(R4), F18
	FMOVQ  (16*const_classCount)(R4), F19
	VMOVI  $0x5c, V27.B16
	VMOVI  $0x0f, V28.B16
	VMOVI  $0xc0, V29.B16
	MOVD   $0x8040201008040201, R4
	VDUP   R4, V30.D2
	MOVD   ZR, R5                     // the bytes to leave out, of which the half before can give the first

half:
	// The special bytes, as classifyVector finds them.
	FMOVQ  (R1), F0
	VUSHR  $4, V0.B16, V1.B16
	VTBL   V1.B16, [V19.B16], V1.B16
	VAND   V28.B16, V0.B16, V2.B16
	VTBL   V2.B16, [V18.B16], V2.B16
	VCMTST V1.B16, V2.B16, V2.B16
	VAND   V29.B16, V0.B16, V3.B16
	VCMEQ  V29.B16, V3.B16, V3.B16
	VORR   V3.B16, V2.B16, V2.B16
	BITS(V2, R7)

	// Each backslash before a letter becomes its value, and the letter is left out.
	FMOVQ 1(R1), F1
	VUSHR $1, V1.B16, V2.B16
	VAND  V28.B16, V2.B16, V2.B16
	VTBL  V2.B16, [V16.B16], V3.B16
	VCMEQ V1.B16, V3.B16, V3.B16
	VCMEQ V27.B16, V0.B16, V4.B16
	VAND  V4.B16, V3.B16, V3.B16
	VTBL  V2.B16, [V17.B16], V2.B16
	VBIT  V3.B16, V2.B16, V0.B16
	BITS(V3, R6)
	ORR   R6<<1, R5
	EOR   R6, R7
	CBZ   R7, keep

	// Another special byte ends the stretch, and nothing is kept from there on.
	RBIT R7, R6
	CLZ  R6, R6
	ADD  R6, R1
	SUB  $16, R1
	NEG  R7, R6
	ORR  R6, R7
	ORR  R7, R5
	AND  $0xffff, R5
	MOVD $1, R2

keep:
	VDUP V0.D[1], V1.D2
	KEEP(V0)
	KEEP(V1)
	ADD  $16, R1
	SUBS $1, R2
	BNE  half

	ADD  R5, R1
	MOVD source+8(FP), R6
	SUB  R6, R1
	MOVD R1, read+40(FP)
	MOVD out+0(FP), R6
	SUB  R6, R0
	MOVD R0, written+48(FP)
	RET
