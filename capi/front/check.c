// The argument checks. PBLAS numbers a fault by the position of its
// argument, or for a descriptor by 100 times the position plus the entry of the
// long form, and reports the one that comes first.
#include "call.h"
#include "log.h"

#include <stdio.h>
#include <string.h>

// PBLAS's reporters, which programs may replace, as Netlib's testers do.
__attribute__((weak)) void PB_Cwarn(int context, int line, const char *routine, const char *format, ...);
__attribute__((weak)) void PB_Cabort(int context, const char *routine, int info);

enum { DTYPE = 1, CONTEXT, ROWS, COLS, FIRST_ROWS, FIRST_COLS, BLOCK_ROWS, BLOCK_COLS, SOURCE_ROW, SOURCE_COL, LD };

static void require(fault *first, int holds, int position, int entry, const char *subject, const char *cause) {
	int place = 100 * position + entry;
	if (!holds && (first->place == 0 || place < first->place)) *first = (fault){place, subject, cause};
}

// Returns how many of size indices a process holds along one dimension.
static int64_t local_size(int64_t size, int64_t first, int64_t block, int source, int own, int processes) {
	if (source < 0) return size;
	int distance = (own - source + processes) % processes;
	if (size <= first) return distance == 0 ? size : 0;
	// Pad the first block to a full one, deal out the blocks, and take the padding back.
	int64_t padded = size - first + block, cycle = block * processes;
	int64_t rest = padded % cycle - distance * block;
	int64_t held = padded / cycle * block + (rest < 0 ? 0 : rest < block ? rest : block);
	return distance == 0 ? held + first - block : held;
}

// The descriptor follows the array and the two indices.
static int position_of_descriptor(const pblas_call *call, parameter matrix) { return position_of(call->routine, matrix) + 3; }

static void check_operand(fault *f, const pblas_call *call, parameter matrix, const operand *x, const char *name) {
	if (!position_of(call->routine, matrix) || !is_member(x->grid)) return;
	const descriptor *d = &x->desc;
	const process_grid *g = &x->grid;
	int desc_at = position_of_descriptor(call, matrix);
	int has_own_grid = call->routine == GEMR2D;
	int least_source = has_own_grid ? 0 : -1; // which means replicated
	int empty = x->rows == 0 || x->cols == 0, least = empty ? 0 : 1;
	require(f, d->dtype == 1 || d->dtype == 2, desc_at, DTYPE, name, "the descriptor's type is neither 1 nor 2");
	require(f, x->i >= 1, desc_at - 2, 0, name, "the first row is below 1");
	require(f, x->j >= 1, desc_at - 1, 0, name, "the first column is below 1");
	require(f, has_own_grid || d->context == call->context, desc_at, CONTEXT, name, "the context differs from that of A");
	require(f, d->rows >= least, desc_at, ROWS, name, "the descriptor has too few rows");
	require(f, d->cols >= least, desc_at, COLS, name, "the descriptor has too few columns");
	require(f, d->first_rows >= 1, desc_at, FIRST_ROWS, name, "the first block has no rows");
	require(f, d->first_cols >= 1, desc_at, FIRST_COLS, name, "the first block has no columns");
	require(f, d->block_rows >= 1, desc_at, BLOCK_ROWS, name, "a block has no rows");
	require(f, d->block_cols >= 1, desc_at, BLOCK_COLS, name, "a block has no columns");
	require(f, d->source_row >= least_source && d->source_row < g->rows, desc_at, SOURCE_ROW, name, "the source row is outside the grid");
	require(f, d->source_col >= least_source && d->source_col < g->cols, desc_at, SOURCE_COL, name, "the source column is outside the grid");
	require(f, d->ld >= 1, desc_at, LD, name, "the leading dimension is below 1");
	if (empty || d->rows < 1 || d->cols < 1) return;
	require(f, (int64_t)x->i - 1 + x->rows <= d->rows, desc_at - 2, 0, name, "the addressed rows end outside the matrix");
	require(f, (int64_t)x->j - 1 + x->cols <= d->cols, desc_at - 1, 0, name, "the addressed columns end outside the matrix");
	if (f->place != 0) return;
	int64_t rows = local_size(d->rows, d->first_rows, d->block_rows, d->source_row, g->row, g->rows);
	int64_t cols = local_size(d->cols, d->first_cols, d->block_cols, d->source_col, g->col, g->cols);
	require(f, d->ld >= rows || cols == 0, desc_at, LD, name, "the leading dimension is below the number of local rows");
}

static void check_letter(fault *f, const pblas_call *call, parameter p, char letter, const char *legal, const char *name, const char *cause) {
	int position = position_of(call->routine, p);
	if (position) require(f, letter && strchr(legal, letter), position, 0, name, cause);
}

static void check_letters(fault *f, const pblas_call *call) {
	check_letter(f, call, ARG_SIDE, call->side, "LR", "SIDE", "not L or R");
	check_letter(f, call, ARG_UPLO, call->uplo, "UL", "UPLO", "not U or L");
	check_letter(f, call, ARG_TRANSA, call->transa, "NTC", "TRANSA", "not N, T or C");
	check_letter(f, call, ARG_TRANSB, call->transb, "NTC", "TRANSB", "not N, T or C");
	check_letter(f, call, ARG_DIAG, call->diag, "UN", "DIAG", "not U or N");
	const char *legal = routines[call->routine].complex_transposes;
	if (!legal || !is_complex(call->kind)) return;
	check_letter(f, call, ARG_TRANSA, call->transa, legal, "TRANSA", strchr(legal, 'T') ? "not N or T" : "not N or C");
}

static void check_size(fault *f, const pblas_call *call, parameter p, int size, const char *name) {
	int position = position_of(call->routine, p);
	if (position) require(f, size >= 0, position, 0, name, "negative");
}

fault first_fault(const pblas_call *call) {
	static const char stranger[] = "the context is not a grid of this process";
	fault f = {0};
	int context_at = position_of(call->routine, ARG_CONTEXT);
	if (context_at) require(&f, call->grid.rows > 0, context_at, 0, "ICTXT", stranger);
	else require(&f, call->grid.rows > 0, position_of_descriptor(call, ARG_A), CONTEXT, "A", stranger);
	if (f.place != 0) return f;
	check_letters(&f, call);
	check_size(&f, call, ARG_M, call->m, "M");
	check_size(&f, call, ARG_N, call->n, "N");
	check_size(&f, call, ARG_K, call->k, "K");
	check_operand(&f, call, ARG_A, &call->a, "A");
	check_operand(&f, call, ARG_B, &call->b, "B");
	check_operand(&f, call, ARG_C, &call->c, "C");
	return f;
}

int check_call(const pblas_call *call) {
	fault f = first_fault(call);
	if (f.place == 0) return 1;
	int number = f.place % 100 == 0 ? f.place / 100 : f.place;
	if (!PB_Cwarn || !PB_Cabort) {
		char cause[200];
		snprintf(cause, sizeof cause, "parameter number %d had an illegal value (%s: %s)", number, f.subject, f.cause);
		abort_call(call, cause);
	}
	PB_Cwarn(call->context, -1, call->name, "%s: %s", f.subject, f.cause);
	await_reader();
	PB_Cabort(call->context, call->name, -number);
	return 0;
}
