#include "routines.h"

#define NAMED(lower, UPPER) .name = #lower, .full_names = {"PS" #UPPER, "PD" #UPPER, "PC" #UPPER, "PZ" #UPPER}

#define SYMMETRIC {ARG_SIDE, ARG_UPLO, ARG_M, ARG_N, ARG_ALPHA, ARG_A, ARG_B, ARG_BETA, ARG_C}
#define RANK_K {ARG_UPLO, ARG_TRANSA, ARG_N, ARG_K, ARG_ALPHA, ARG_A, ARG_BETA, ARG_C}
#define RANK_2K {ARG_UPLO, ARG_TRANSA, ARG_N, ARG_K, ARG_ALPHA, ARG_A, ARG_B, ARG_BETA, ARG_C}
#define TRIANGULAR {ARG_SIDE, ARG_UPLO, ARG_TRANSA, ARG_DIAG, ARG_M, ARG_N, ARG_ALPHA, ARG_A, ARG_B}
#define TRANSPOSE {ARG_M, ARG_N, ARG_ALPHA, ARG_A, ARG_BETA, ARG_C}

const routine routines[ROUTINES] = {
	[GEMM] = {NAMED(gemm, GEMM), .terms = 1,
		.parameters = {ARG_TRANSA, ARG_TRANSB, ARG_M, ARG_N, ARG_K, ARG_ALPHA, ARG_A, ARG_B, ARG_BETA, ARG_C}},
	[SYMM] = {NAMED(symm, SYMM), .terms = 1, .parameters = SYMMETRIC},
	[HEMM] = {NAMED(hemm, HEMM), .terms = 1, .parameters = SYMMETRIC},
	[SYRK] = {NAMED(syrk, SYRK), .terms = 0.5, .parameters = RANK_K, .complex_transposes = "NT"},
	[HERK] = {NAMED(herk, HERK), .terms = 0.5, .parameters = RANK_K, .complex_transposes = "NC"},
	[SYR2K] = {NAMED(syr2k, SYR2K), .terms = 1, .parameters = RANK_2K, .complex_transposes = "NT"},
	[HER2K] = {NAMED(her2k, HER2K), .terms = 1, .parameters = RANK_2K, .complex_transposes = "NC"},
	[TRMM] = {NAMED(trmm, TRMM), .terms = 0.5, .parameters = TRIANGULAR},
	[TRSM] = {NAMED(trsm, TRSM), .terms = 0.5, .parameters = TRIANGULAR},
	[GEADD] = {NAMED(geadd, GEADD), .parameters = {ARG_TRANSA, ARG_M, ARG_N, ARG_ALPHA, ARG_A, ARG_BETA, ARG_C}},
	[TRADD] = {NAMED(tradd, TRADD), .parameters = {ARG_UPLO, ARG_TRANSA, ARG_M, ARG_N, ARG_ALPHA, ARG_A, ARG_BETA, ARG_C}},
	[TRAN] = {NAMED(tran, TRAN), .parameters = TRANSPOSE, .fixed_transpose = 'T'},
	[TRANU] = {NAMED(tranu, TRANU), .parameters = TRANSPOSE, .fixed_transpose = 'T'},
	[TRANC] = {NAMED(tranc, TRANC), .parameters = TRANSPOSE, .fixed_transpose = 'C'},
	[GEMR2D] = {NAMED(gemr2d, GEMR2D), .parameters = {ARG_M, ARG_N, ARG_A, ARG_B, ARG_CONTEXT}, .fixed_transpose = 'N'},
};

int position_of(routine_id id, parameter wanted) {
	int position = 1;
	for (const parameter *p = routines[id].parameters; *p != NO_MORE; p++) {
		if (*p == wanted) return position;
		position += arguments_of(*p);
	}
	return 0;
}
