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
	const char *routine; // such as PDGEMM
	cosma_kind kind;
	char transa, transb; // in upper case
	int m, n, k;
	const void *alpha, *beta;
	operand a, b, c;
	process_grid grid;
} pgemm_call;

#pragma GCC visibility push(hidden)

// Says whether the program's ScaLAPACK has 64-bit integers. Its arguments are
// then not what pgemm_describe takes them for.
int pgemm_has_wide_integers(void);
// Says whether the caller is process (0, 0) of such a ScaLAPACK's descriptor.
int pgemm_leads_wide_grid(const void *desc);
extern const char pgemm_wide_integers[]; // says so, for people

pgemm_call pgemm_describe(cosma_kind kind, PGEMM_PARAMETERS(void));
// Reports an illegal argument as PBLAS does, which normally ends the job.
int pgemm_is_legal(const pgemm_call *call);
// Returns the MPI_Comm of the call's grid, whose ranks are numbered row by row.
uintptr_t pgemm_communicator(const pgemm_call *call);
// Lets the launcher read standard error. MPICH's drops what is unread at an abort.
void pgemm_await_reader(void);
// These print a cause and end the job: the first by leaving it, the second through BLACS.
_Noreturn void pgemm_exit(const char *routine, const char *cause);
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
