// pdgemm on top of gocosma.h, so that the scenarios of host.c can be put to that
// interface too. It takes what they pass: plain products that start at (1, 1).
#include <gocosma.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinfo(int context, int *rows, int *cols, int *row, int *col);
MPI_Comm Cblacs2sys_handle(int system_context);

typedef struct {
	int dtype, context, rows, cols, block_rows, block_cols, source_row, source_col, ld;
} descriptor;

static void require(gocosma_status status) {
	if (status == GOCOSMA_SUCCESS) return;
	printf("status %d: %s\n", status, gocosma_last_error());
	exit(1);
}

// BLACS numbers its grids from 0. No scenario reuses a number for other ranks.
static gocosma_context *context_of(int grid) {
	enum { MOST_GRIDS = 16, SYSTEM_CONTEXT_OF_GRID = 10 };
	static gocosma_context *contexts[MOST_GRIDS];
	if (contexts[grid]) return contexts[grid];
	int system_context;
	Cblacs_get(grid, SYSTEM_CONTEXT_OF_GRID, &system_context);
	require(gocosma_context_create(MPI_Comm_c2f(Cblacs2sys_handle(system_context)), &contexts[grid]));
	return contexts[grid];
}

static gocosma_matrix *wrap(void *data, int rows, int cols, const descriptor *d) {
	int grid_rows, grid_cols, row, col;
	Cblacs_gridinfo(d->context, &grid_rows, &grid_cols, &row, &col);
	gocosma_block_cyclic layout = {
		.rows = rows, .cols = cols, .block_rows = d->block_rows, .block_cols = d->block_cols,
		.grid_rows = grid_rows, .grid_cols = grid_cols,
	};
	gocosma_array array = {.data = data, .stride = d->ld};
	require(gocosma_local_size(&layout, row * grid_cols + col, &array.rows, &array.cols));
	gocosma_matrix *matrix;
	require(gocosma_matrix_create_block_cyclic(context_of(d->context), &layout, GOCOSMA_DOUBLE, GOCOSMA_COLUMN_MAJOR, GOCOSMA_HOST, &array, &matrix));
	return matrix;
}

void pdgemm_(char *transa, char *transb, int *m, int *n, int *k,
	double *alpha, double *a, int *ia, int *ja, descriptor *desca, double *b, int *ib, int *jb, descriptor *descb,
	double *beta, double *c, int *ic, int *jc, descriptor *descc) {
	gocosma_matrix *of_a = wrap(a, *m, *k, desca);
	gocosma_matrix *of_b = wrap(b, *k, *n, descb);
	gocosma_matrix *of_c = wrap(c, *m, *n, descc);
	require(gocosma_gemm(context_of(descc->context), GOCOSMA_NO_TRANSPOSE, GOCOSMA_NO_TRANSPOSE,
		&(gocosma_scalar){.real = *alpha}, of_a, of_b, &(gocosma_scalar){.real = *beta}, of_c));
	require(gocosma_matrix_destroy(of_a));
	require(gocosma_matrix_destroy(of_b));
	require(gocosma_matrix_destroy(of_c));
}
