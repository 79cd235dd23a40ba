//go:build !purego

#include "textflag.h"

// ROW loads the halves of the row for the lowest pair in R7, and drops that pair.
#define ROW(even, odd) \
	AND  $0xffff, R7, R8   \
	LSR  $16, R7           \
	ADD  R8<<5, R0, R8     \
	VLD1 (R8), [even.B16, odd.B16]

// HALF lines up the lanes of four places, from the rows r0 to r3 and the three
// before them. Each word of out is all ones if its place is ruled out.
#define HALF(r0, r1, r2, r3, p1, p2, p3, out) \
	VEXT  $12, r1.B16, p1.B16, p1.B16 \
	VEXT  $8, r2.B16, p2.B16, p2.B16  \
	VEXT  $4, r3.B16, p3.B16, p3.B16  \
	VORR  r0.B16, p1.B16, p1.B16      \
	VORR  p2.B16, p3.B16, p2.B16      \
	VORR  p1.B16, p2.B16, p1.B16      \
	VCMEQ V31.S4, p1.S4, out.S4

// SIXTEEN judges the places of the eight pairs in v, and leaves a byte for each
// in out: its bit's value if a key may start there, or else zero. V2 to V7 hold
// the three rows before, and after.
#define SIXTEEN(v, out) \
	VMOV  v.D[0], R7                         \
	ROW(V0, V1)                              \
	ROW(V8, V9)                              \
	ROW(V10, V11)                            \
	ROW(V12, V13)                            \
	HALF(V0, V8, V10, V12, V2, V4, V6, V14)  \
	HALF(V1, V9, V11, V13, V3, V5, V7, V15)  \
	VMOV  v.D[1], R7                         \
	ROW(V0, V1)                              \
	ROW(V2, V3)                              \
	ROW(V4, V5)                              \
	ROW(V6, V7)                              \
	HALF(V0, V2, V4, V6, V8, V10, V12, V16)  \
	HALF(V1, V3, V5, V7, V9, V11, V13, V17)  \
	VUZP1 V16.H8, V14.H8, V14.H8             \
	VUZP1 V17.H8, V15.H8, V15.H8             \
	VTRN1 V15.B16, V14.B16, out.B16          \
	VEOR  V31.B16, out.B16, out.B16          \
	VAND  V30.B16, out.B16, out.B16

// PAIRS turns 16 bytes into the numbers of their eight rows.
#define PAIRS(v) \
	VUSHR $1, v.B16, V0.B16        \
	VBIF  V29.B16, V0.B16, v.B16   \
	VAND  V28.B16, v.B16, v.B16    \
	VUSHR $8, v.H8, V0.H8          \
	VSLI  $6, V0.H8, v.H8

// func markNEON(f *filter, first, second, third *row, text *byte, marks *uint32, count int)
TEXT ·markNEON(SB), NOSPLIT, $0-56
	MOVD f+0(FP), R0
	MOVD first+8(FP), R1
	MOVD second+16(FP), R2
	MOVD third+24(FP), R3
	MOVD text+32(FP), R4
	MOVD marks+40(FP), R5
	MOVD count+48(FP), R6

	VLD1  (R1), [V2.B16, V3.B16]
	VLD1  (R2), [V4.B16, V5.B16]
	VLD1  (R3), [V6.B16, V7.B16]
	VMOVI $0x3f, V28.B16
	VMOVI $0x1f, V29.B16
	MOVD  $0x8040201008040201, R7
	VDUP  R7, V30.D2
	VMOVI $0xff, V31.B16

loop:
	VLD1.P 32(R4), [V18.B16, V19.B16]
	PAIRS(V18)
	PAIRS(V19)
	SIXTEEN(V18, V20)
	SIXTEEN(V19, V21)

	// Add up each eight bytes.
	VADDP  V21.B16, V20.B16, V20.B16
	VADDP  V20.B16, V20.B16, V20.B16
	VADDP  V20.B16, V20.B16, V20.B16
	VMOV   V20.S[0], R7
	MOVW.P R7, 4(R5)

	SUBS $1, R6
	BNE  loop
	RET
