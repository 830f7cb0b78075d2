// A call of PBLAS as all the libraries know it: its arguments and their checks.
#ifndef COSMA_CALL_H
#define COSMA_CALL_H

#include <stdint.h>

#include "routines.h"

// Starts a list of other names for a function.
#define SPELLINGS_OF(function) extern __attribute__((alias(#function))) __typeof__(function)

// BLACS is referred to at link time, since dlsym cannot see a static one. The
// drop-ins' references are strong, which makes the linker fetch them from an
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

// PBLAS has Fortran's convention, so every argument is an address.
typedef const void *argument;

// The entries of the long descriptor.
typedef struct {
	int dtype, context, rows, cols, first_rows, first_cols, block_rows, block_cols, source_row, source_col, ld;
} descriptor;

// A grid's shape, and this process's place in it, which is -1 outside.
typedef struct { int rows, cols, row, col; } process_grid;

typedef struct {
	const void *data;
	descriptor desc;
	int i, j;       // the addressed part starts here, from 1
	int rows, cols; // and has this size, before op
	// Only in p?gemr2d can an operand's grid differ from the call's. Then ranks
	// lists its processes row by row, by their ranks in the call's grid.
	process_grid grid;
	const int *ranks;
} operand;

// What a routine does not have is 0.
typedef struct {
	routine_id routine;
	cosma_kind kind;
	const char *name;                      // such as PDGEMM
	char side, uplo, transa, transb, diag; // in upper case
	int m, n;                              // the size of the result
	int k;                                 // the terms of each of its sums; 0 in a copy
	const void *alpha, *beta;
	operand a, b, c;
	int context; // whose processes all make the call
	process_grid grid;
} pblas_call;

// The first illegal argument of a call.
typedef struct {
	int place; // 100 times the position, plus the entry of a descriptor; 0 for no fault
	const char *subject, *cause;
} fault;

enum { OPTIONS_SIZE = 5 };

#pragma GCC visibility push(hidden)

// Says whether the program's ScaLAPACK has 64-bit integers. Its arguments are
// then not what describe_call takes them for.
int has_wide_integers(void);
// Says whether the caller is process (0, 0) of the first descriptor of such a ScaLAPACK's call.
int leads_wide_grid(routine_id id, const argument arguments[]);
extern const char wide_integers[]; // says so, for people

pblas_call describe_call(routine_id id, cosma_kind kind, const argument arguments[]);
// Returns the operand that a call writes.
const operand *result_of(const pblas_call *call);
// Returns the letters among a call's arguments, in their order.
const char *options_of(const pblas_call *call, char letters[OPTIONS_SIZE]);
// Returns the MPI_Comm of the call's grid, whose ranks are numbered row by row.
uintptr_t communicator_of(const pblas_call *call);

// Checks what this process knows of the arguments.
fault first_fault(const pblas_call *call);
// Reports an illegal argument as PBLAS does, which normally ends the job.
int check_call(const pblas_call *call);

#pragma GCC visibility pop

static inline int ranks_in(process_grid grid) { return grid.rows * grid.cols; }
static inline int rank_in(process_grid grid) { return grid.row * grid.cols + grid.col; }
static inline int is_member(process_grid grid) { return grid.row >= 0 && grid.row < grid.rows && grid.col >= 0 && grid.col < grid.cols; }
static inline int is_first(process_grid grid) { return grid.row == 0 && grid.col == 0; }

#endif
