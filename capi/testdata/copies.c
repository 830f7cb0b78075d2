// Compares a preloaded drop-in's p?gemr2d, p?tran, p?geadd and p?tradd with
// ScaLAPACK's. The arguments are a seed and a number of rounds, in each of which
// every routine is called once. A third makes the drop-in's results wrong.
#define _GNU_SOURCE
#include "draw.h"

#include <dlfcn.h>
#include <stdio.h>

typedef void *any;
typedef void routine(any, any, any, any, any, any, any, any, any, any, any, any, any, any);

static int rank, failures, makes_mistakes;

typedef struct {
	char name[16];
	any arguments[14];
	int count;
	int input_at, result_at; // among the arguments
	int is_in_place;         // whether both are one array
} call;

static void add(call *c, any argument) { c->arguments[c->count++] = argument; }

static void add_matrix(call *c, matrix *x) {
	c->input_at = c->result_at;
	c->result_at = c->count; // the result comes last
	add(c, x->data);
	add(c, &x->rows.start);
	add(c, &x->cols.start);
	add(c, x->desc);
}

static void run(void *library, call c, matrix *result) {
	any *a = c.arguments;
	a[c.result_at] = result->data;
	if (c.is_in_place) a[c.input_at] = result->data;
	routine *f = dlsym(library, c.name);
	f(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
}

static void compare(call c, matrix *a, matrix *result, int round) {
	Dl_info scalapack;
	dladdr(dlsym(RTLD_DEFAULT, "pdpotrf_"), &scalapack);
	matrix a_before = clone(*a), stocks = clone(*result);
	run(RTLD_DEFAULT, c, result);
	int a_is_intact = c.is_in_place || are_equal(a, &a_before);
	run(dlopen(scalapack.dli_fname, RTLD_LAZY), c, &stocks);
	if (makes_mistakes && length_of(result) > 0) store(result->type, result->data, 0, 0.5);
	if (!a_is_intact || !are_equal(result, &stocks)) {
		printf("FAILED on rank %d: %s in round %d\n", rank, c.name, round);
		failures++;
	}
	free(a_before.data);
	free(stocks.data);
}

static int draw_size(void) { return draw(0, 3) ? draw(1, 100) : draw(1, 3); }

// The grids of A and B may be the same, overlap or be apart, and leave ranks of the call's grid out.
static void check_gemr2d(grid world, char type, int round) {
	grid all = draw_grid(world);
	grid from = draw_grid(all);
	int share_a_grid = draw(0, 4) == 0;
	grid to = share_a_grid ? from : draw_grid(all);
	int m = draw_size(), n = draw_size();
	matrix a = draw_matrix(from, type, m, n, 0, 0);
	matrix b = draw_matrix(to, type, m, n, 0, draw(0, 1));
	call c = {0};
	sprintf(c.name, "p%cgemr2d_", type);
	add(&c, &m);
	add(&c, &n);
	add_matrix(&c, &a);
	add_matrix(&c, &b);
	add(&c, &all.context);
	if (all.context >= 0) compare(c, &a, &b, round);
	free(a.data);
	free(b.data);
	if (!share_a_grid) free_grid(to);
	free_grid(from);
	free_grid(all);
}

static double complex draw_scalar(void) {
	const double complex scalars[] = {0, 1, 1, -1, 3, CMPLX(2, -3)};
	return scalars[draw(0, 5)];
}

// Checks one of the routines that compute C = beta·C + alpha·op(A).
static void check_sum(grid g, char type, const char *name, int round) {
	int is_transposition = strncmp(name, "tran", 4) == 0;
	char uplo = "ULul"[draw(0, 3)];
	char op = is_transposition ? 'T' : "NNTCtc"[draw(0, 5)];
	int m = draw_size(), n = draw_size();
	double complex alpha = draw_scalar(), beta = draw_scalar(), typed_alpha, typed_beta;
	store(type, &typed_alpha, 0, alpha);
	store(type, &typed_beta, 0, beta);
	matrix a = draw_matrix(g, type, op == 'N' ? m : n, op == 'N' ? n : m, 1, alpha == 0);
	matrix result = draw_matrix(g, type, m, n, 1, beta == 0);
	call c = {0};
	sprintf(c.name, "p%c%s_", type, name);
	if (strcmp(name, "tradd") == 0) add(&c, &uplo);
	if (!is_transposition) add(&c, &op);
	add(&c, &m);
	add(&c, &n);
	add(&c, &typed_alpha);
	add_matrix(&c, &a);
	add(&c, &typed_beta);
	add_matrix(&c, &result);
	if (g.context >= 0) compare(c, &a, &result, round);
	free(a.data);
	free(result.data);
}

// Checks a p?tradd that copies the strict upper triangle of an array into the strict lower.
static void check_mirroring(grid g, char type, int round) {
	int n = draw_size();
	double complex one, zero = 0;
	store(type, &one, 0, 1);
	matrix whole = draw_matrix(g, type, n + 1, n + 1, 0, 0), upper = whole, lower = whole;
	upper.cols.start++;
	lower.rows.start++;
	call c = {.is_in_place = 1};
	sprintf(c.name, "p%ctradd_", type);
	add(&c, "L");
	add(&c, "C");
	add(&c, &n);
	add(&c, &n);
	add(&c, &one);
	add_matrix(&c, &upper);
	add(&c, &zero);
	add_matrix(&c, &lower);
	if (g.context >= 0) compare(c, &upper, &lower, round);
	free(whole.data);
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	grid world;
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &world.count);
	for (int i = 0; i < world.count; i++) world.ranks[i] = i;
	seed = atoi(argv[1]);
	makes_mistakes = argc > 3;
	for (int round = 0; round < atoi(argv[2]); round++) {
		grid g = draw_grid(world);
		for (const char *type = "sdcz"; *type; type++) {
			check_gemr2d(world, *type, round);
			check_sum(g, *type, "geadd", round);
			if (round % 4 == 3) check_mirroring(g, *type, round);
			else check_sum(g, *type, "tradd", round);
			check_sum(g, *type, parts_of(*type) == 1 ? "tran" : "tranu", round);
			if (parts_of(*type) == 2) check_sum(g, *type, "tranc", round);
		}
		free_grid(g);
	}
	Cblacs_exit(0);
	return failures > 0;
}
