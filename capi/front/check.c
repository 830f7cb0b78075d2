// The argument checks of p?gemm. PBLAS numbers a fault by the position of its
// argument, or for a descriptor by 100 times the position plus the entry of the
// long form, and reports the one that comes first.
#include "pgemm.h"

#include <stdio.h>

// PBLAS's reporters, which programs may replace, as Netlib's testers do.
__attribute__((weak)) void PB_Cwarn(int context, int line, const char *routine, const char *format, ...);
__attribute__((weak)) void PB_Cabort(int context, const char *routine, int info);

enum { DTYPE = 1, CONTEXT, ROWS, COLS, FIRST_ROWS, FIRST_COLS, BLOCK_ROWS, BLOCK_COLS, SOURCE_ROW, SOURCE_COL, LD };

typedef struct {
	int place; // 100 times the position, plus the entry; 0 for no fault
	const char *subject, *cause;
} fault;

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

// desc_at is the position of the descriptor, which the two indices precede.
static void check_operand(fault *f, const pgemm_call *call, const operand *x, const char *name, int desc_at) {
	const descriptor *d = &x->desc;
	const process_grid *g = &call->grid;
	int empty = x->rows == 0 || x->cols == 0, least = empty ? 0 : 1;
	require(f, d->dtype == 1 || d->dtype == 2, desc_at, DTYPE, name, "the descriptor's type is neither 1 nor 2");
	require(f, x->i >= 1, desc_at - 2, 0, name, "the first row is below 1");
	require(f, x->j >= 1, desc_at - 1, 0, name, "the first column is below 1");
	require(f, d->context == call->a.desc.context, desc_at, CONTEXT, name, "the context differs from that of A");
	require(f, d->rows >= least, desc_at, ROWS, name, "the descriptor has too few rows");
	require(f, d->cols >= least, desc_at, COLS, name, "the descriptor has too few columns");
	require(f, d->first_rows >= 1, desc_at, FIRST_ROWS, name, "the first block has no rows");
	require(f, d->first_cols >= 1, desc_at, FIRST_COLS, name, "the first block has no columns");
	require(f, d->block_rows >= 1, desc_at, BLOCK_ROWS, name, "a block has no rows");
	require(f, d->block_cols >= 1, desc_at, BLOCK_COLS, name, "a block has no columns");
	require(f, d->source_row >= -1 && d->source_row < g->rows, desc_at, SOURCE_ROW, name, "the source row is outside the grid");
	require(f, d->source_col >= -1 && d->source_col < g->cols, desc_at, SOURCE_COL, name, "the source column is outside the grid");
	require(f, d->ld >= 1, desc_at, LD, name, "the leading dimension is below 1");
	if (empty || d->rows < 1 || d->cols < 1) return;
	require(f, (int64_t)x->i - 1 + x->rows <= d->rows, desc_at - 2, 0, name, "the addressed rows end outside the matrix");
	require(f, (int64_t)x->j - 1 + x->cols <= d->cols, desc_at - 1, 0, name, "the addressed columns end outside the matrix");
	if (f->place != 0) return;
	int64_t rows = local_size(d->rows, d->first_rows, d->block_rows, d->source_row, g->row, g->rows);
	int64_t cols = local_size(d->cols, d->first_cols, d->block_cols, d->source_col, g->col, g->cols);
	require(f, d->ld >= rows || cols == 0, desc_at, LD, name, "the leading dimension is below the number of local rows");
}

static int is_op(char op) { return op == 'N' || op == 'T' || op == 'C'; }

static fault first_fault(const pgemm_call *call) {
	fault f = {0};
	require(&f, call->grid.rows > 0, 10, CONTEXT, "A", "the context is not a grid of this process");
	if (f.place != 0) return f;
	require(&f, is_op(call->transa), 1, 0, "TRANSA", "not N, T or C");
	require(&f, is_op(call->transb), 2, 0, "TRANSB", "not N, T or C");
	require(&f, call->m >= 0, 3, 0, "M", "negative");
	require(&f, call->n >= 0, 4, 0, "N", "negative");
	require(&f, call->k >= 0, 5, 0, "K", "negative");
	check_operand(&f, call, &call->a, "A", 10);
	check_operand(&f, call, &call->b, "B", 14);
	check_operand(&f, call, &call->c, "C", 19);
	return f;
}

int pgemm_is_legal(const pgemm_call *call) {
	fault f = first_fault(call);
	if (f.place == 0) return 1;
	int number = f.place % 100 == 0 ? f.place / 100 : f.place;
	if (!PB_Cwarn || !PB_Cabort) {
		char cause[200];
		snprintf(cause, sizeof cause, "parameter number %d had an illegal value (%s: %s)", number, f.subject, f.cause);
		pgemm_abort(call, cause);
	}
	PB_Cwarn(call->a.desc.context, -1, call->routine, "%s: %s", f.subject, f.cause);
	pgemm_await_reader();
	PB_Cabort(call->a.desc.context, call->routine, -number);
	return 0;
}
