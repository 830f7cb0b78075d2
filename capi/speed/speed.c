// Times the drop-in against stock ScaLAPACK, interleaved in one run, and prints
// the ratio of the medians. See docs/scalapack.md.
//
// This program's own pdgemm_ and pzgemm_ switch between the two, so that the
// switch also reaches the calls that ScaLAPACK's routines make.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../front/pgemm.h"

void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
void Cblacs_exit(int keep_mpi);
int numroc_(const int *size, const int *block, const int *own, const int *source, const int *processes);
void pdpotrf_(const char *uplo, const int *n, double *a, const int *i, const int *j, const int *desc, int *info, size_t);
void pdpotri_(const char *uplo, const int *n, double *a, const int *i, const int *j, const int *desc, int *info, size_t);

enum { STOCK, DROP_IN, MOST_ROUNDS = 101 };
static const double seconds_per_problem = 1.2, shortest_sample = 0.005;

typedef void gemm(PGEMM_PARAMETERS(double));
static gemm *real_gemm[2], *complex_gemm[2];
static int side, context;
static process_grid grid;

void pdgemm_(PGEMM_PARAMETERS(double)) { real_gemm[side](PGEMM_ARGUMENTS); }
void pzgemm_(PGEMM_PARAMETERS(double)) { complex_gemm[side](PGEMM_ARGUMENTS); }

typedef struct {
	const char *name;
	char routine; // d for pdgemm, z for pzgemm, or i for pdpotrf and pdpotri on C
	const char *ops;
	int m, n, k, block;
	double beta;
} problem;

typedef struct {
	int desc[9], rows, cols; // rows counts reals
	double *data;
} matrix;

static matrix new_matrix(const problem *p, char op, int rows, int cols) {
	int zero = 0, m = op == 'N' ? rows : cols, n = op == 'N' ? cols : rows;
	int local_rows = numroc_(&m, &p->block, &grid.row, &zero, &grid.rows);
	matrix x = {
		.desc = {1, context, m, n, p->block, p->block, 0, 0, local_rows > 0 ? local_rows : 1},
		.rows = local_rows * (p->routine == 'z' ? 2 : 1),
		.cols = numroc_(&n, &p->block, &grid.col, &zero, &grid.cols),
	};
	if (!(x.data = malloc(sizeof(double) * x.rows * x.cols + 1))) MPI_Abort(MPI_COMM_WORLD, 1);
	return x;
}

// Real square matrices come out symmetric and diagonally dominant.
static void fill(matrix x) {
	int block = x.desc[4];
	for (int c = 0; c < x.cols; c++) {
		int j = (c / block * grid.cols + grid.col) * block + c % block;
		for (int r = 0; r < x.rows; r++) {
			int i = (r / block * grid.rows + grid.row) * block + r % block;
			x.data[r + (size_t)c * x.rows] = i == j ? x.desc[2] : 0.5 + ((i ^ j) & 15) / 32.0;
		}
	}
}

static double checksum(matrix x) {
	double sum = 0;
	for (size_t i = 0; i < (size_t)x.rows * x.cols; i++) sum += fabs(x.data[i]) * (1 + i % 7);
	MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	return sum;
}

// Returns the slowest rank's seconds per call.
static double sample(const problem *p, matrix x[3], int which, int calls) {
	const double alpha[2] = {1}, beta[2] = {p->beta};
	int one = 1, info = 0;
	side = which;
	if (p->routine == 'i') fill(x[2]);
	MPI_Barrier(MPI_COMM_WORLD);
	double time = -MPI_Wtime();
	if (p->routine == 'i') {
		pdpotrf_("U", &p->n, x[2].data, &one, &one, x[2].desc, &info, 1);
		if (info == 0) pdpotri_("U", &p->n, x[2].data, &one, &one, x[2].desc, &info, 1);
		if (info != 0) MPI_Abort(MPI_COMM_WORLD, 1);
		calls = 1;
	} else {
		for (int i = 0; i < calls; i++)
			(p->routine == 'z' ? pzgemm_ : pdgemm_)(p->ops, p->ops + 1, &p->m, &p->n, &p->k, alpha, x[0].data, &one, &one, x[0].desc,
				x[1].data, &one, &one, x[1].desc, beta, x[2].data, &one, &one, x[2].desc);
	}
	time += MPI_Wtime();
	MPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	return time / calls;
}

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

static double median(double *times, int n) {
	qsort(times, n, sizeof *times, ascending);
	return times[n / 2];
}

// Prints one row, and returns whether the two results agree.
static int compare(const problem *p) {
	matrix x[3] = {new_matrix(p, p->ops[0], p->m, p->k), new_matrix(p, p->ops[1], p->k, p->n), new_matrix(p, 'N', p->m, p->n)};
	double first[2], sums[2], times[2][MOST_ROUNDS];
	fill(x[0]);
	fill(x[1]);
	for (int which = STOCK; which <= DROP_IN; which++) {
		fill(x[2]);
		first[which] = sample(p, x, which, 1);
		sums[which] = checksum(x[2]);
	}
	int calls = ceil(shortest_sample / first[DROP_IN]);
	int rounds = (int)fmax(3, fmin(MOST_ROUNDS, seconds_per_problem / (2 * calls * first[DROP_IN]))) | 1;
	for (int round = 0; round < rounds; round++)
		for (int turn = 0; turn < 2; turn++) times[(round + turn) % 2][round] = sample(p, x, (round + turn) % 2, calls);

	int agree = fabs(sums[STOCK] - sums[DROP_IN]) <= 1e-10 * sums[STOCK];
	double stock = median(times[STOCK], rounds), drop_in = median(times[DROP_IN], rounds);
	if (grid.row == 0 && grid.col == 0)
		printf("%-22s %c %s %6d %6d %6d %5d %10.3f %10.3f %6.2f %6.2f %6d%s\n", p->name, p->routine, p->ops, p->m, p->n, p->k, p->block,
			1e3 * stock, 1e3 * drop_in, drop_in / stock, first[DROP_IN] / first[STOCK], rounds, agree ? "" : "  RESULTS DIFFER");
	fflush(stdout);
	for (int i = 0; i < 3; i++) free(x[i].data);
	return agree;
}

static void find_both_sides(void) {
	Dl_info scalapack;
	dladdr(dlsym(RTLD_DEFAULT, "pdpotrf_"), &scalapack);
	void *sides[2] = {dlopen(scalapack.dli_fname, RTLD_LAZY), RTLD_NEXT};
	for (int which = STOCK; which <= DROP_IN; which++) {
		real_gemm[which] = (gemm *)dlsym(sides[which], "pdgemm_");
		complex_gemm[which] = (gemm *)dlsym(sides[which], "pzgemm_");
	}
	if (real_gemm[STOCK] == real_gemm[DROP_IN]) {
		fprintf(stderr, "libcosma_pxgemm.so is not linked ahead of ScaLAPACK\n");
		exit(1);
	}
}

int main(int argc, char **argv) {
	find_both_sides();
	int ranks, shape[2] = {0}, agree = 1;
	MPI_Init(&argc, &argv);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_Dims_create(ranks, 2, shape);
	Cblacs_get(0, 0, &context);
	Cblacs_gridinit(&context, "Row", shape[1], shape[0]);
	Cblacs_gridinfo(context, &grid.rows, &grid.cols, &grid.row, &grid.col);

	// The edge shapes are the smallest that the drop-in keeps. The first of them also pays for loading the engine.
	double terms = 2e9 * ranks;
	int cube = ceil(cbrt(terms)), breadth = ceil(sqrt(terms / 256)), large = 4096 * cbrt(ranks / 16.0), wide = 4096 * sqrt(ranks);
	const problem problems[] = {
		{"tiny", 'd', "NN", 64, 64, 64, 32, 0},
		{"small", 'd', "NN", 512, 512, 512, 64, 0},
		{"small", 'z', "NN", 746, 746, 746, 128, 0},
		{"32-wide update", 'd', "NT", large, large, 32, 32, 1},
		{"32-wide panel", 'd', "TN", 32, large, large, 32, 1},
		{"thin", 'd', "NN", large, 8, large, 64, 0},
		{"pdpotrf + pdpotri", 'i', "NN", large / 2, large / 2, 0, 32, 0},
		{"edge: cube", 'd', "NN", cube, cube, cube, 128, 0},
		{"edge: 256-wide update", 'd', "NT", breadth, breadth, 256, 128, 1},
		{"edge: 256-wide panel", 'd', "NN", breadth, 256, breadth, 128, 0},
		{"large", 'd', "NN", large, large, large, 128, 0},
		{"large", 'z', "CN", large / 2, large / 2, large / 2, 32, 0},
		{"large k", 'd', "TN", 1088, 1088, 2048 * ranks, 128, 0},
		{"large m and n", 'd', "NN", wide, wide, 256, 128, 0},
	};
	if (grid.row == 0 && grid.col == 0)
		printf("Grid %d x %d. Ratios are drop-in over stock: of the medians, and of the first calls.\n%-27s %6s %6s %6s %5s %10s %10s %6s %6s %6s\n",
			grid.rows, grid.cols, "problem", "m", "n", "k", "block", "stock ms", "drop-in ms", "ratio", "first", "rounds");
	for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
		if (argc < 2 || strstr(problems[i].name, argv[1])) agree &= compare(&problems[i]);
	Cblacs_exit(0);
	return !agree;
}
