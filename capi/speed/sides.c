#define _GNU_SOURCE
#include "sides.h"

#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
int numroc_(const int *size, const int *block, const int *own, const int *source, const int *processes);

side current_side;
int context;
process_grid grid;

void fail(const char *message, const char *subject) {
	fprintf(stderr, "%s%s\n", message, subject);
	exit(1);
}

typedef void function(LIST_19(argument));

static function *find(side s, routine_id id, cosma_kind kind) {
	char name[16];
	snprintf(name, sizeof name, "p%c%s_", "sdcz"[kind], routines[id].name);
	Dl_info scalapack;
	dladdr(dlsym(RTLD_DEFAULT, "pdpotrf_"), &scalapack);
	function *stock = dlsym(dlopen(scalapack.dli_fname, RTLD_LAZY), name);
	function *drop_in = dlsym(RTLD_NEXT, name);
	if (stock == drop_in) fail("no drop-in ahead of ScaLAPACK has ", name);
	return s == STOCK ? stock : drop_in;
}

void dispatch(routine_id id, cosma_kind kind, const argument a[MOST_ARGUMENTS]) {
	static function *functions[2][ROUTINES][KINDS];
	function **f = &functions[current_side][id][kind];
	if (!*f) *f = find(current_side, id, kind);
	(*f)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15], a[16], a[17], a[18]);
}

int new_grid(int rows, int cols) {
	int made;
	Cblacs_get(0, 0, &made);
	Cblacs_gridinit(&made, "Row", rows, cols);
	return made;
}

void start(int *argc, char ***argv) {
	int ranks, shape[2] = {0};
	MPI_Init(argc, argv);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_Dims_create(ranks, 2, shape);
	context = new_grid(shape[1], shape[0]);
	Cblacs_gridinfo(context, &grid.rows, &grid.cols, &grid.row, &grid.col);
	setvbuf(stdout, NULL, _IOLBF, 0);
}

matrix new_matrix(int on_context, cosma_kind kind, int rows, int cols, int block) {
	const int source = 0;
	matrix x = {.block = block, .parts = is_complex(kind) ? 2 : 1};
	Cblacs_gridinfo(on_context, &x.grid.rows, &x.grid.cols, &x.grid.row, &x.grid.col);
	x.rows = numroc_(&rows, &block, &x.grid.row, &source, &x.grid.rows);
	x.cols = numroc_(&cols, &block, &x.grid.col, &source, &x.grid.cols);
	const int desc[9] = {1, on_context, rows, cols, block, block, source, source, x.rows > 0 ? x.rows : 1};
	for (int i = 0; i < 9; i++) x.desc[i] = desc[i];
	x.data = malloc(sizeof(double) * x.parts * x.rows * x.cols + 1);
	if (!x.data) fail("out of memory", "");
	return x;
}

int global_row(const matrix *x, int local) { return (local / x->block * x->grid.rows + x->grid.row) * x->block + local % x->block; }
int global_col(const matrix *x, int local) { return (local / x->block * x->grid.cols + x->grid.col) * x->block + local % x->block; }

double checksum(const matrix *x) {
	double sum = 0;
	size_t height = (size_t)x->parts * x->rows;
	for (size_t i = 0; i < height * x->cols; i++) sum += fabs(x->data[i]) * (1 + i % height % 7);
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return sum;
}

double start_clock(void) {
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Wtime();
}

double stop_clock(double started) {
	double seconds = MPI_Wtime() - started;
	MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return seconds;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

double median(double *times, int n) {
	qsort(times, n, sizeof *times, ascending);
	return times[n / 2];
}
