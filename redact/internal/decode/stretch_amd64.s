//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define BROADCAST(value, x, y) \
	MOVL         $value, AX \
	VMOVD        AX, x      \
	VPBROADCASTB x, y

// KEEP writes the first eight bytes of x, but for those whose bits are next in DX.
#define KEEP(x) \
	MOVBLZX DX, AX                              \
	SHRQ    $8, DX                              \
	VPSHUFB stretchTables_kept(R8)(AX*8), x, X5 \
	VMOVQ   X5, (DI)                            \
	POPCNTL AX, AX                              \
	ADDQ    $8, DI                              \
	SUBQ    AX, DI

// func undoVector(out, source *byte, blocks int, t *stretchTables, rows *[7][16]byte) (read, written int)
TEXT ·undoVector(SB), NOSPLIT, $0-56
	MOVQ out+0(FP), DI
	MOVQ source+8(FP), SI
	MOVQ blocks+16(FP), CX
	MOVQ t+24(FP), R8
	MOVQ rows+32(FP), R9

	VBROADCASTI128 stretchTables_letters(R8), Y8
	VBROADCASTI128 stretchTables_values(R8), Y9
	VBROADCASTI128 (16*const_special)(R9), Y10
	VBROADCASTI128 (16*const_classCount)(R9), Y11
	BROADCAST(0x0f, X12, Y12)
	BROADCAST(0x7f, X13, Y13)
	BROADCAST(0x5c, X14, Y14)
	XORL           DX, DX // the bytes to leave out, of which the block before can give the first

block:
	// The special bytes, as classifyVector finds them.
	VMOVDQU   (SI), Y0
	VPSRLW    $4, Y0, Y1
	VPAND     Y12, Y1, Y1
	VPSHUFB   Y1, Y11, Y1
	VPSHUFB   Y0, Y10, Y2
	VPAND     Y1, Y2, Y2
	VPADDUSB  Y13, Y2, Y2
	VPADDB    Y0, Y0, Y3
	VPAND     Y0, Y3, Y3
	VPOR      Y3, Y2, Y2
	VPMOVMSKB Y2, BX

	// Each backslash before a letter becomes its value, and the letter is left out.
	VMOVDQU   1(SI), Y1
	VPSRLW    $1, Y1, Y2
	VPAND     Y12, Y2, Y2
	VPSHUFB   Y2, Y8, Y3
	VPCMPEQB  Y1, Y3, Y3
	VPCMPEQB  Y14, Y0, Y4
	VPAND     Y4, Y3, Y3
	VPSHUFB   Y2, Y9, Y2
	VPBLENDVB Y3, Y2, Y0, Y0
	VPMOVMSKB Y3, AX
	LEAQ      (DX)(AX*2), DX
	XORL      AX, BX
	JZ        keep

	// Another special byte ends the stretch, and nothing is kept from there on.
	BSFL BX, AX
	LEAQ -32(SI)(AX*1), SI
	MOVL BX, AX
	NEGL AX
	ORL  AX, BX
	ORL  BX, DX
	MOVL $1, CX

keep:
	VEXTRACTI128 $1, Y0, X2
	VPSRLDQ      $8, X0, X1
	VPSRLDQ      $8, X2, X3
	KEEP(X0)
	KEEP(X1)
	KEEP(X2)
	KEEP(X3)
	ADDQ         $32, SI
	DECQ         CX
	JNZ          block

	ADDQ DX, SI
	SUBQ source+8(FP), SI
	MOVQ SI, read+40(FP)
	SUBQ out+0(FP), DI
	MOVQ DI, written+48(FP)
	VZEROUPPER
	RET
