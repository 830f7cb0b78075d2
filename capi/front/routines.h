// The routines that the libraries take, and the arguments of each.
#ifndef COSMA_ROUTINES_H
#define COSMA_ROUTINES_H

typedef enum { COSMA_FLOAT, COSMA_DOUBLE, COSMA_ZFLOAT, COSMA_ZDOUBLE, KINDS } cosma_kind;

typedef enum {
	GEMM, SYMM, HEMM, SYRK, HERK, SYR2K, HER2K, TRMM, TRSM, // the products
	GEADD, TRADD, TRAN, TRANU, TRANC, GEMR2D,               // the copies
	ROUTINES,
} routine_id;

// A matrix stands for four arguments: its array, first row, first column and descriptor.
typedef enum {
	NO_MORE,
	ARG_SIDE, ARG_UPLO, ARG_TRANSA, ARG_TRANSB, ARG_DIAG,
	ARG_M, ARG_N, ARG_K,
	ARG_ALPHA, ARG_BETA,
	ARG_A, ARG_B, ARG_C,
	ARG_CONTEXT,
} parameter;

enum { MOST_PARAMETERS = 10, MOST_ARGUMENTS = 19 };

typedef struct {
	const char *name;               // without the p and the letter of the type
	const char *full_names[KINDS];  // such as PDGEMM
	parameter parameters[MOST_PARAMETERS + 1];
	const char *complex_transposes; // the legal letters for complex types, if not N, T and C
	char fixed_transpose;           // of A, in a routine that has no argument for it
	double terms;                   // its multiply-adds over m·n·k; 0 for a copy
} routine;

#pragma GCC visibility push(hidden)

extern const routine routines[ROUTINES];

// Returns where a parameter's first argument is, from 1, or 0 if the routine has none such.
int position_of(routine_id id, parameter wanted);

#pragma GCC visibility pop

static inline int arguments_of(parameter p) { return p == ARG_A || p == ARG_B || p == ARG_C ? 4 : 1; }
static inline int is_complex(cosma_kind kind) { return kind == COSMA_ZFLOAT || kind == COSMA_ZDOUBLE; }

#endif
