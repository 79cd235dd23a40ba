//go:build !purego

#include "textflag.h"

// SPLIT turns 16 bytes into their low nibbles, and leaves in high the bit for
// each high nibble, which is none from 0x80 up. top is all ones from 0xc0 up.
#define SPLIT(v, high, top) \
	VUSHR $4, v.B16, high.B16           \
	VTBL  high.B16, [V22.B16], high.B16 \
	VAND  V29.B16, v.B16, top.B16       \
	VCMEQ V29.B16, top.B16, top.B16     \
	VAND  V28.B16, v.B16, v.B16

#define TEST(row, low, high, out) \
	VTBL   low.B16, [row.B16], out.B16 \
	VCMTST high.B16, out.B16, out.B16

// MEMBERS leaves all ones in V8 to V11 for the bytes that are in a class.
#define MEMBERS(row) \
	TEST(row, V0, V4, V8)  \
	TEST(row, V1, V5, V9)  \
	TEST(row, V2, V6, V10) \
	TEST(row, V3, V7, V11)

// STORE gathers a bit from each of them.
#define STORE \
	VAND   V30.B16, V8.B16, V8.B16   \
	VAND   V30.B16, V9.B16, V9.B16   \
	VAND   V30.B16, V10.B16, V10.B16 \
	VAND   V30.B16, V11.B16, V11.B16 \
	VADDP  V9.B16, V8.B16, V8.B16    \
	VADDP  V11.B16, V10.B16, V10.B16 \
	VADDP  V10.B16, V8.B16, V8.B16   \
	VADDP  V8.B16, V8.B16, V8.B16    \
	FMOVD.P F8, 8(R1)

// func classifyVector(text *byte, words *markWord, count int, rows *[7][16]byte)
TEXT ·classifyVector(SB), NOSPLIT, $0-32
	MOVD text+0(FP), R0
	MOVD words+8(FP), R1
	MOVD count+16(FP), R2
	MOVD rows+24(FP), R3

	VLD1.P 64(R3), [V16.B16, V17.B16, V18.B16, V19.B16]
	VLD1   (R3), [V20.B16, V21.B16, V22.B16]
	VMOVI  $0x0f, V28.B16
	VMOVI  $0xc0, V29.B16
	MOVD   $0x8040201008040201, R4
	VDUP   R4, V30.D2

loop:
	VLD1.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]
	SPLIT(V0, V4, V12)
	SPLIT(V1, V5, V13)
	SPLIT(V2, V6, V14)
	SPLIT(V3, V7, V15)

	MEMBERS(V16)
	VORR V12.B16, V8.B16, V8.B16
	VORR V13.B16, V9.B16, V9.B16
	VORR V14.B16, V10.B16, V10.B16
	VORR V15.B16, V11.B16, V11.B16
	STORE
	MEMBERS(V17)
	STORE
	MEMBERS(V18)
	STORE
	MEMBERS(V19)
	STORE
	MEMBERS(V20)
	STORE
	MEMBERS(V21)
	STORE

	SUBS $1, R2
	BNE  loop
	RET
