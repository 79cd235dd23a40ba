//go:build !purego

#include "textflag.h"

// interleave puts eight even places and the eight odd ones in their order.
DATA interleave<>+0(SB)/8, $0x0b030a0209010800
DATA interleave<>+8(SB)/8, $0x0f070e060d050c04
GLOBL interleave<>(SB), RODATA|NOPTR, $16

// GROUP looks up four pairs, whose offsets R10 points to. It leaves the last
// three rows in n1 to n3, as the group before did in p1 to p3. Shifted against
// one another, the seven rows line up the lanes of four even and four odd
// places. Each word of out is all ones if its place is ruled out.
#define GROUP(at, p1, p2, p3, n1, n2, n3, out) \
	MOVWLZX  (at+0)(R10), AX      \
	MOVWLZX  (at+2)(R10), BX      \
	MOVWLZX  (at+4)(R10), R8      \
	MOVWLZX  (at+6)(R10), R9      \
	VMOVDQU  (DX)(BX*8), n1      \
	VMOVDQU  (DX)(R8*8), n2      \
	VMOVDQU  (DX)(R9*8), n3      \
	VPALIGNR $12, p1, n1, p1     \
	VPALIGNR $8, p2, n2, p2      \
	VPALIGNR $4, p3, n3, p3      \
	VPOR     (DX)(AX*8), p1, p1  \
	VPOR     p2, p3, p2          \
	VPOR     p1, p2, p1          \
	VPCMPEQD Y15, p1, out

#define BROADCAST(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTD x, y

// func markAVX2(f *filter, first, second, third *row, text *byte, marks *uint32, count int)
TEXT ·markAVX2(SB), 0, $2080-56
	MOVQ f+0(FP), DX
	MOVQ first+8(FP), AX
	MOVQ second+16(FP), BX
	MOVQ third+24(FP), R8
	MOVQ text+32(FP), SI
	MOVQ marks+40(FP), DI
	MOVQ count+48(FP), CX

	VMOVDQU        (AX), Y1
	VMOVDQU        (BX), Y2
	VMOVDQU        (R8), Y3
	VBROADCASTI128 interleave<>(SB), Y11
	BROADCAST(0x1f1f1f1f, X12, Y12)
	BROADCAST(0x20202020, X13, Y13)
	BROADCAST(0x40014001, X14, Y14)
	VPCMPEQB       Y15, Y15, Y15

	// First the rows of all pairs, in units of 8 bytes from the table's start,
	// so that no look-up waits for its address.
	LEAQ 31(SP), R10
	ANDQ $~31, R10
	MOVQ R10, BX
	MOVQ CX, AX

pairs:
	VMOVDQU    (SI), Y0
	VPSRLW     $1, Y0, Y7
	VPAND      Y12, Y0, Y0
	VPAND      Y13, Y7, Y7
	VPOR       Y7, Y0, Y0
	VPMADDUBSW Y14, Y0, Y0
	VPSLLW     $2, Y0, Y0
	VMOVDQU    Y0, (BX)
	ADDQ       $32, SI
	ADDQ       $32, BX
	DECQ       AX
	JNZ        pairs

loop:
	GROUP(0, Y1, Y2, Y3, Y4, Y5, Y6, Y7)
	GROUP(8, Y4, Y5, Y6, Y1, Y2, Y3, Y8)
	GROUP(16, Y1, Y2, Y3, Y4, Y5, Y6, Y9)
	GROUP(24, Y4, Y5, Y6, Y1, Y2, Y3, Y10)

	VPACKSSDW Y8, Y7, Y7
	VPACKSSDW Y10, Y9, Y9
	VPACKSSWB Y9, Y7, Y7
	VPERMQ    $0xd8, Y7, Y7
	VPSHUFB   Y11, Y7, Y7
	VPMOVMSKB Y7, AX
	NOTL      AX
	MOVL      AX, (DI)

	ADDQ $32, R10
	ADDQ $4, DI
	DECQ CX
	JNZ  loop

	VZEROUPPER
	RET
