// Times libcosma_pxgemm.so against stock ScaLAPACK on many shapes, interleaved in
// one run, and prints the ratio of the medians. See docs/scalapack.md.
#include "sides.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void pdpotrf_(const char *uplo, const int *n, double *a, const int *i, const int *j, const int *desc, int *info, size_t);
void pdpotri_(const char *uplo, const int *n, double *a, const int *i, const int *j, const int *desc, int *info, size_t);

enum { MOST_ROUNDS = 101 };
static const double seconds_per_problem = 1.2, shortest_sample = 0.005;

typedef struct {
	const char *name;
	char routine; // d for pdgemm, z for pzgemm, or i for pdpotrf and pdpotri on C
	const char *ops;
	int m, n, k, block;
	double beta;
} problem;

static cosma_kind kind_of(const problem *p) { return p->routine == 'z' ? COSMA_ZDOUBLE : COSMA_DOUBLE; }

// Returns a matrix that is rows×cols after op.
static matrix new_operand(const problem *p, char op, int rows, int cols) {
	return new_matrix(context, kind_of(p), op == 'N' ? rows : cols, op == 'N' ? cols : rows, p->block);
}

// Real square matrices come out symmetric and diagonally dominant.
static void fill(matrix x) {
	double *next = x.data;
	for (int c = 0; c < x.cols; c++) {
		int j = global_col(&x, c);
		for (int r = 0; r < x.rows; r++) {
			int i = global_row(&x, r);
			for (int part = 0; part < x.parts; part++) *next++ = i == j ? x.desc[2] : 0.5 + ((i ^ j ^ part) & 15) / 32.0;
		}
	}
}

// Returns the slowest rank's seconds per call.
static double sample(const problem *p, matrix x[3], side which, int calls) {
	const double alpha[2] = {1}, beta[2] = {p->beta};
	int one = 1, info = 0;
	current_side = which;
	if (p->routine == 'i') fill(x[2]);
	double started = start_clock();
	if (p->routine == 'i') {
		pdpotrf_("U", &p->n, x[2].data, &one, &one, x[2].desc, &info, 1);
		if (info == 0) pdpotri_("U", &p->n, x[2].data, &one, &one, x[2].desc, &info, 1);
		if (info != 0) fail("the inversion has failed", "");
		return stop_clock(started);
	}
	const argument arguments[] = {p->ops, p->ops + 1, &p->m, &p->n, &p->k, alpha, x[0].data, &one, &one, x[0].desc,
		x[1].data, &one, &one, x[1].desc, beta, x[2].data, &one, &one, x[2].desc};
	for (int i = 0; i < calls; i++) dispatch(GEMM, kind_of(p), arguments);
	return stop_clock(started) / calls;
}

// Prints one row, and returns whether the two results agree.
static int compare(const problem *p) {
	matrix x[3] = {new_operand(p, p->ops[0], p->m, p->k), new_operand(p, p->ops[1], p->k, p->n), new_operand(p, 'N', p->m, p->n)};
	double first[2], sums[2], times[2][MOST_ROUNDS];
	fill(x[0]);
	fill(x[1]);
	for (int which = STOCK; which <= DROP_IN; which++) {
		fill(x[2]);
		first[which] = sample(p, x, which, 1);
		sums[which] = checksum(&x[2]);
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
	for (int i = 0; i < 3; i++) free(x[i].data);
	return agree;
}

int main(int argc, char **argv) {
	start(&argc, &argv);
	int ranks = ranks_in(grid), agree = 1;

	// The edge shapes are little above the smallest that a running engine keeps at once, with no GPU.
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
