//go:build !race

#include "textflag.h"

// SQUARE transposes the 2×2 block whose columns are at a and b.
#define SQUARE(a, b, offset) \
	MOVUPD   a, X0;          \
	MOVUPD   b, X1;          \
	MOVAPD   X0, X2;         \
	UNPCKLPD X1, X0;         \
	UNPCKHPD X1, X2;         \
	MOVUPD   X0, offset(DI); \
	MOVUPD   X2, offset(DI)(DX*1)

// func transposePairs(dst, src unsafe.Pointer, dstStride, srcStride, pairs int)
TEXT ·transposePairs(SB), NOSPLIT, $0-40
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ dstStride+16(FP), DX
	MOVQ srcStride+24(FP), AX
	MOVQ pairs+32(FP), CX
	LEAQ (AX)(AX*2), BX       // three columns
	LEAQ (SI)(AX*4), R8       // the fifth column

pair:
	SQUARE((SI), (SI)(AX*1), 0)
	SQUARE((SI)(AX*2), (SI)(BX*1), 16)
	SQUARE((R8), (R8)(AX*1), 32)
	SQUARE((R8)(AX*2), (R8)(BX*1), 48)
	ADDQ $16, SI
	ADDQ $16, R8
	LEAQ (DI)(DX*2), DI
	DECQ CX
	JNZ  pair
	RET
