// Times libgocosma_pblas.so against stock ScaLAPACK, and checks the results. See
// docs/scalapack.md. A run does one of four things, since a process reads the
// drop-in's variables only once, and starts the engine only once.
#include "floor.h"
#include "problem.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
	"usage: pblas-speed [-n size] [-b block] [-r rounds] [-S] MODE [NAME...]\n"
	"  routines  each routine on the engine; -S leaves stock out of the products\n"
	"  repeated  the sum of as many calls as rounds, with default settings\n"
	"  whole     pdpotrf, pdgetrf and pdsyevd, with default settings\n"
	"  gpu       dgemm or zgemm on the GPU and on normal data, beside cuBLAS and without stock\n"
	"A NAME is one of those solvers, or a routine such as dgemm or ztrsm:RUCN.";

typedef struct { int n, block, rounds, skips_stock; } options;

static const char *verdict(int correct) { return correct ? "" : "  WRONG"; }

// Returns the median time of a call after the first, and clears *correct if need be.
static double time_side(problem *p, side which, int rounds, int *correct) {
	double times[1 + rounds];
	current_side = which;
	for (int round = 0; round <= rounds; round++) {
		reset(p);
		double started = start_clock();
		dispatch(p->routine, p->kind, p->arguments);
		times[round] = stop_clock(started);
	}
	*correct &= is_correct(p);
	return median(times + 1, rounds);
}

// Each mode prints a row for a name, and returns whether the results were right.

static int time_routine(const char *name, options o) {
	static double gemm[KINDS]; // our time, once it has been taken
	problem p;
	set_up(&p, name, o.n, o.block, PATTERN);
	int correct = 1;
	double ours = time_side(&p, DROP_IN, o.rounds, &correct);
	int has_stock = !o.skips_stock || routines[p.routine].terms == 0;
	double stock = has_stock ? time_side(&p, STOCK, o.rounds, &correct) : NAN;
	if (p.routine == GEMM && gemm[p.kind] == 0) gemm[p.kind] = ours;
	double over_gemm = gemm[p.kind] > 0 ? ours / gemm[p.kind] : NAN;
	if (is_first(grid)) printf("%-14s %10.2f %10.2f %10.3f %10.3f%s\n", name, 1e3 * stock, 1e3 * ours, ours / stock, over_gemm, verdict(correct));
	tear_down(&p);
	return correct;
}

static int time_on_gpu(const char *name, options o) {
	problem p;
	set_up(&p, name, o.n, o.block, NORMAL);
	if (p.routine != GEMM) fail("the mode gpu takes only dgemm and zgemm, not ", name);
	// The floor goes first: without a GPU it fails, where the drop-in would turn to ScaLAPACK.
	double cublas = is_first(grid) ? time_cublas(&p, o.rounds) : NAN;
	int correct = 1;
	double ours = time_side(&p, DROP_IN, o.rounds, &correct);
	if (is_first(grid)) printf("%-14s %10.2f %10.2f %10.3f%s\n", name, 1e3 * cublas, 1e3 * ours, ours / cublas, verdict(correct));
	tear_down(&p);
	return correct;
}

static double time_calls(problem *p, side which, int calls, int *correct) {
	int overwrites_input = p->routine == TRMM || p->routine == TRSM;
	int batch = overwrites_input ? 1 : calls;
	double seconds = 0;
	for (int done = 0; done < calls; done += batch) {
		current_side = STOCK; // what reset calls is not to count with the drop-in
		reset(p);
		current_side = which;
		double started = start_clock();
		for (int i = 0; i < batch; i++) dispatch(p->routine, p->kind, p->arguments);
		seconds += stop_clock(started);
	}
	*correct &= is_correct(p);
	return seconds;
}

static int time_repeated(const char *name, options o) {
	problem p;
	set_up(&p, name, o.n, o.block, PATTERN);
	int correct = 1;
	time_calls(&p, STOCK, 1, &correct); // in which MPI and the BLAS start, for both sides
	double stock = time_calls(&p, STOCK, o.rounds, &correct);
	double ours = time_calls(&p, DROP_IN, o.rounds, &correct);
	if (is_first(grid)) printf("%-14s %10.2f %10.2f %10.3f%s\n", name, 1e3 * stock, 1e3 * ours, ours / stock, verdict(correct));
	tear_down(&p);
	return correct;
}

void pdpotrf_(const char *uplo, const int *n, double *a, const int *i, const int *j, const int *desc, int *info, size_t);
void pdgetrf_(const int *m, const int *n, double *a, const int *i, const int *j, const int *desc, int *pivots, int *info);
void pdsyevd_(const char *job, const char *uplo, const int *n, double *a, const int *ia, const int *ja, const int *desca,
	double *values, double *z, const int *iz, const int *jz, const int *descz,
	double *work, const int *work_size, int *integers, const int *integers_size, int *info, size_t, size_t);

// Replaces each column of a by an eigenvector's squares times its eigenvalue. Each row
// then sums to the old diagonal, whichever vectors were chosen. It returns LAPACK's info.
static int diagonalise(matrix *a, int n) {
	const int one = 1, query = -1;
	matrix z = new_matrix(context, COSMA_DOUBLE, n, n, a->block);
	double *values = malloc(n * sizeof *values), wanted;
	int integers_size, info;
	pdsyevd_("V", "L", &n, a->data, &one, &one, a->desc, values, z.data, &one, &one, z.desc, &wanted, &query, &integers_size, &one, &info, 1, 1);
	int work_size = wanted + 2.0 * a->block * (n + a->block); // with room for pdormtr
	double *work = malloc(work_size * sizeof *work);
	int *integers = malloc(integers_size * sizeof *integers);
	if (!values || !work || !integers) fail("out of memory", "");
	pdsyevd_("V", "L", &n, a->data, &one, &one, a->desc, values, z.data, &one, &one, z.desc, work, &work_size, integers, &integers_size, &info, 1, 1);
	for (int c = 0; c < z.cols; c++)
		for (size_t at = (size_t)c * z.rows; at < (size_t)(c + 1) * z.rows; at++) a->data[at] = values[global_col(&z, c)] * z.data[at] * z.data[at];
	free(z.data);
	free(values);
	free(work);
	free(integers);
	return info;
}

static double time_solver(const char *name, side which, matrix *a, int n) {
	const int one = 1;
	int info = 0, pivots[n + a->block];
	current_side = which;
	fill(a, 0);
	double started = start_clock();
	if (strcmp(name, "pdpotrf") == 0) pdpotrf_("U", &n, a->data, &one, &one, a->desc, &info, 1);
	else if (strcmp(name, "pdgetrf") == 0) pdgetrf_(&n, &n, a->data, &one, &one, a->desc, pivots, &info);
	else if (strcmp(name, "pdsyevd") == 0) info = diagonalise(a, n);
	else fail("there is no solver ", name);
	if (info != 0) fail("info is not 0 after ", name);
	return stop_clock(started);
}

// The sides take turns, and all rounds count, with any start of the engine.
static int time_whole(const char *name, options o) {
	matrix a = new_matrix(context, COSMA_DOUBLE, o.n, o.n, o.block);
	time_solver(name, STOCK, &a, o.n);
	double want = checksum(&a), seconds[2] = {0};
	int correct = 1;
	for (int turn = 0; turn < 2 * o.rounds; turn++) {
		side which = (turn + turn / 2) % 2;
		seconds[which] += time_solver(name, which, &a, o.n);
		correct &= fabs(checksum(&a) - want) <= 1e-10 * want;
	}
	if (is_first(grid))
		printf("%-14s %10.2f %10.2f %10.3f%s\n", name, 1e3 * seconds[STOCK], 1e3 * seconds[DROP_IN], seconds[DROP_IN] / seconds[STOCK], verdict(correct));
	free(a.data);
	return correct;
}

typedef struct {
	const char *name, *times;
	const char *peer; // what ours is compared with
	int (*row)(const char *name, options);
	options defaults;
	const char *const *names; // ends with NULL
} mode;

static const mode modes[] = {
	{.name = "routines", .times = "median", .peer = "stock", .row = time_routine, .defaults = {.n = 6144, .block = 64, .rounds = 3},
		.names = (const char *const[]){"dgemm", "dsymm", "dsyrk", "dsyr2k", "dtrmm", "dtrsm", "dtran", "dgemr2d:B", "dgemr2d:G", "dgeadd", "dtradd",
			"zgemm", "zhemm", "zherk", "zher2k", "ztrmm", "ztrsm", "ztranc", NULL}},
	{.name = "repeated", .times = "sum", .peer = "stock", .row = time_repeated, .defaults = {.n = 746, .block = 32, .rounds = 1000},
		.names = (const char *const[]){"zgemm", NULL}},
	{.name = "whole", .times = "sum", .peer = "stock", .row = time_whole, .defaults = {.n = 4096, .block = 64, .rounds = 4},
		.names = (const char *const[]){"pdpotrf", "pdgetrf", "pdsyevd", NULL}},
	{.name = "gpu", .times = "median", .peer = "floor", .row = time_on_gpu, .defaults = {.n = 16384, .block = 128, .rounds = 5},
		.names = (const char *const[]){"dgemm", NULL}},
};

static int positive(const char *text) {
	if (atoi(text) < 1) fail("want a positive number: ", text);
	return atoi(text);
}

// Reads the flags and the mode, and leaves optind at the names.
static const mode *read_arguments(int argc, char **argv, options *o) {
	for (int flag; (flag = getopt(argc, argv, "n:b:r:S")) != -1;) {
		switch (flag) {
		case 'n': o->n = positive(optarg); break;
		case 'b': o->block = positive(optarg); break;
		case 'r': o->rounds = positive(optarg); break;
		case 'S': o->skips_stock = 1; break;
		default: fail(usage, "");
		}
	}
	for (const mode *m = modes; m < modes + sizeof modes / sizeof *modes && optind < argc; m++) {
		if (strcmp(m->name, argv[optind]) != 0) continue;
		optind++;
		if (!o->n) o->n = m->defaults.n;
		if (!o->block) o->block = m->defaults.block;
		if (!o->rounds) o->rounds = m->defaults.rounds;
		return m;
	}
	fail(usage, "");
}

int main(int argc, char **argv) {
	options o = {0};
	const mode *m = read_arguments(argc, argv, &o);
	const char *const *names = optind < argc ? (const char *const *)argv + optind : m->names;
	int shows_routines = m->row == time_routine;
	int on_gpu = m->row == time_on_gpu;
	if (shows_routines || on_gpu) setenv("COSMA_DIM_THRESHOLD", "0", 1);
	if (on_gpu) setenv("COSMA_BACKEND", "gpu", 1);
	start(NULL, NULL);
	if (is_first(grid))
		printf("Grid %d x %d, n = %d, blocks of %d, the %s of %d calls\n%-14s %7s ms %10s over %s%s\n", grid.rows, grid.cols, o.n, o.block,
			m->times, o.rounds, m->name, m->peer, "ours ms", m->peer, shows_routines ? "  over gemm" : "");
	int correct = 1;
	for (; *names; names++) correct &= m->row(*names, o);
	Cblacs_exit(0);
	return !correct;
}
