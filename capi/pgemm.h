// What both libraries know about a p?gemm call: its arguments, their checks and its log line.
#ifndef COSMA_PGEMM_H
#define COSMA_PGEMM_H

#include <stdint.h>

#define PGEMM_PARAMETERS(T) \
	const char *transa, const char *transb, const int *m, const int *n, const int *k, \
	const T *alpha, const T *a, const int *ia, const int *ja, const int *desca, \
	const T *b, const int *ib, const int *jb, const int *descb, \
	const T *beta, T *c, const int *ic, const int *jc, const int *descc
#define PGEMM_ARGUMENTS transa, transb, m, n, k, alpha, a, ia, ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc

// Starts a list of other names for a function.
#define SPELLINGS_OF(function) extern __attribute__((alias(#function))) __typeof__(function)

// BLACS is referred to at link time, since dlsym cannot see a static one. The
// drop-in's references are strong, which makes the linker fetch them from an
// archive. Those of libcosma.so are weak, because not all its users have BLACS.
#ifdef COSMA_SHIM
#define BLACS extern
#else
#define BLACS extern __attribute__((weak))
#endif
BLACS void Cblacs_gridinfo(int context, int *rows, int *cols, int *row, int *col);
BLACS void Cblacs_get(int context, int what, int *value);
BLACS uintptr_t Cblacs2sys_handle(int system_context); // an MPI_Comm of either ABI
BLACS void Cblacs_abort(int context, int status);

typedef enum { COSMA_FLOAT, COSMA_DOUBLE, COSMA_ZFLOAT, COSMA_ZDOUBLE } cosma_kind;

// The entries of the long descriptor.
typedef struct {
	int dtype, context, rows, cols, first_rows, first_cols, block_rows, block_cols, source_row, source_col, ld;
} descriptor;

typedef struct {
	const void *data;
	descriptor desc;
	int i, j;       // the addressed part starts here, from 1
	int rows, cols; // and has this size, before op
} operand;

typedef struct { int rows, cols, row, col; } process_grid;

typedef struct {
	cosma_kind kind;
	char transa, transb; // in upper case
	int m, n, k;
	const void *alpha, *beta;
	operand a, b, c;
	process_grid grid;
} pgemm_call;

// What the engine may do with a call other than compute it.
typedef enum {
	MUST_COMPUTE,        // nothing: a failure aborts the job
	MAY_DECLINE_FAILED,  // leave it to ScaLAPACK after a failure that left C untouched
	MAY_DECLINE_IF_SLOW, // that too if there is neither a GPU nor a fast BLAS
} pgemm_latitude;

// The engine's entry points. The first returns NULL, or why it cannot use the
// program's MPI. The second returns whether it computed the product.
typedef char *join_function(void);
typedef int pgemm_function(pgemm_call *call, uintptr_t comm, pgemm_latitude latitude);

#pragma GCC visibility push(hidden)

pgemm_call pgemm_describe(cosma_kind kind, PGEMM_PARAMETERS(void));
// Reports an illegal argument as PBLAS does, which normally ends the job.
int pgemm_is_legal(const pgemm_call *call);
int pgemm_run(pgemm_function *engine, pgemm_call *call, pgemm_latitude latitude);
// Lets the launcher read standard error. MPICH's drops what is unread at an abort.
void pgemm_await_reader(void);
_Noreturn void pgemm_abort(const pgemm_call *call, const char *cause);
const char *pgemm_name(cosma_kind kind);

// Returns a variable's value without blanks or quotes around it, as package settings does.
enum { SETTING_SIZE = 64 };
const char *pgemm_setting(const char *name, char value[SETTING_SIZE]);
// Returns the time for pgemm_log, or 0 if COSMA_LOG is off.
double pgemm_start(void);
void pgemm_log(const pgemm_call *call, const char *path, double start);

#pragma GCC visibility pop

#endif
