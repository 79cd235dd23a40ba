//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// PLACE takes the lowest mark from AX, and notes its place whether there is one or not.
#define PLACE(at) \
	TZCNTQ AX, DX \
	BLSRQ  AX, AX \
	ADDL   R8, DX \
	MOVW   DX, at(BX)

// Neither how many places a word has nor which keys fit can be predicted, so this
// writes four of each where it would branch, and goes on after the true ones.
//
// func confirmAVX2(s *Set, text *byte, base int, marks *uint32, count int, hits *Hit, room int, shuffles *[16][4]Hit) int
TEXT ·confirmAVX2(SB), 0, $4104-72
	MOVQ marks+24(FP), SI
	MOVQ count+32(FP), CX
	MOVQ SP, R9           // the end of the places
	XORL R8, R8

word:
	MOVQ    (SI), AX
	MOVQ    R9, BX
	POPCNTQ AX, DX
	LEAQ    (R9)(DX*2), R9

places:
	PLACE(0)
	PLACE(2)
	PLACE(4)
	PLACE(6)
	ADDQ  $8, BX
	TESTQ AX, AX
	JNZ   places
	ADDQ  $8, SI
	ADDL  $64, R8
	DECQ  CX
	JNZ   word

	MOVQ s+0(FP), R10
	MOVQ text+8(FP), SI
	MOVQ base+16(FP), R8
	MOVQ hits+40(FP), DI
	MOVQ room+48(FP), CX
	LEAQ -32(DI)(CX*8), CX // the last address with room for a group's hits
	MOVQ Set_groups(R10), R11
	MOVQ shuffles+56(FP), R12
	MOVQ $const_foldCase, AX
	VMOVQ        AX, X0
	VPBROADCASTQ X0, Y0
	MOVQ SP, BX

place:
	CMPQ         BX, R9
	JEQ          done
	MOVWLZX      (BX), DX
	ADDQ         $2, BX
	VPBROADCASTQ (SI)(DX*1), Y1
	VPOR         Y0, Y1, Y1
	MOVL         (SI)(DX*1), AX
	ANDL         $const_slotMask, AX
	IMUL3L       $const_slotFactor, AX, AX
	SHRL         $(32-const_slotBits), AX
	MOVL         Set_first(R10)(AX*4), AX
	ADDL         R8, DX
	VMOVD        DX, X2
	VPBROADCASTD X2, Y2

group:
	CMPQ      DI, CX
	JHI       full
	IMUL3Q    $group__size, AX, AX
	ADDQ      R11, AX
	VPAND     group_masks(AX), Y1, Y3
	VPCMPEQQ  group_heads(AX), Y3, Y3
	VMOVMSKPD Y3, DX
	POPCNTL   DX, R13
	SHLL      $5, DX
	VMOVDQU   (R12)(DX*1), Y3
	VMOVDQU   group_keys(AX), X4
	VPERMD    Y4, Y3, Y3
	VPBLENDD  $0x55, Y2, Y3, Y3
	VMOVDQU   Y3, (DI)
	LEAQ      (DI)(R13*8), DI
	MOVL      group_next(AX), AX
	TESTL     AX, AX
	JZ        place
	JMP       group

done:
	SUBQ hits+40(FP), DI
	SHRQ $3, DI
	MOVQ DI, ret+64(FP)
	VZEROUPPER
	RET

full:
	MOVQ $-1, ret+64(FP)
	VZEROUPPER
	RET
