//go:build !purego

#include "textflag.h"

// HALF classifies 32 bytes. A shuffle by a byte from 0x80 up yields zero, so
// those are in neither set; the ones from 0xc0 up, whose two top bits are set,
// are then added to the special ones.
#define HALF(in, out) \
	VMOVDQU   in(SI), Y0    \
	VPSRLW    $4, Y0, Y1    \
	VPAND     Y11, Y1, Y1   \
	VPSHUFB   Y1, Y10, Y1   \
	VPSHUFB   Y0, Y8, Y2    \
	VPSHUFB   Y0, Y9, Y3    \
	VPAND     Y1, Y2, Y2    \
	VPAND     Y1, Y3, Y3    \
	VPADDUSB  Y12, Y2, Y2   \
	VPADDUSB  Y12, Y3, Y3   \
	VPADDB    Y0, Y0, Y4    \
	VPAND     Y0, Y4, Y4    \
	VPOR      Y4, Y2, Y2    \
	VPMOVMSKB Y2, AX        \
	VPMOVMSKB Y3, BX        \
	MOVL      AX, out(DI)   \
	MOVL      BX, (out+8)(DI)

// func classifyAVX2(text *byte, words *markWord, count int, rows *[3][16]byte)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-32
	MOVQ text+0(FP), SI
	MOVQ words+8(FP), DI
	MOVQ count+16(FP), CX
	MOVQ rows+24(FP), DX

	VBROADCASTI128 (DX), Y8
	VBROADCASTI128 16(DX), Y9
	VBROADCASTI128 32(DX), Y10
	VPCMPEQB       Y12, Y12, Y12
	VPSRLW         $12, Y12, Y11
	VPACKUSWB      Y11, Y11, Y11 // 0x0f in each byte
	VPSRLW         $9, Y12, Y12
	VPACKUSWB      Y12, Y12, Y12 // 0x7f, which carries any other bit to the top

loop:
	HALF(0, 0)
	HALF(32, 4)
	ADDQ $64, SI
	ADDQ $16, DI
	DECQ CX
	JNZ  loop

	VZEROUPPER
	RET
