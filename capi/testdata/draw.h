// Seeded random grids and matrices. All ranks draw the same numbers, whether or
// not they are in the grid.
#include <complex.h>
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void Cblacs_get(int, int, int *), Cblacs_gridmap(int *, int *, int, int, int), Cblacs_gridinfo(int, int *, int *, int *, int *);
void Cblacs_gridexit(int), Cblacs_exit(int);

enum { MOST_RANKS = 16 };
static uint64_t seed;

// Returns a number from least to most.
static int draw(int least, int most) {
	seed = seed * 6364136223846793005u + 1442695040888963407u;
	return least + (seed >> 33) % (most - least + 1);
}

typedef struct {
	int size[2], place[2]; // by axis
	int context;           // -1 outside
	int count, ranks[MOST_RANKS];
} grid;

// Returns a grid on some of the ranks of another, in any order. It is collective over the world.
static grid draw_grid(grid within) {
	grid g = within;
	for (int i = 0; i < within.count; i++) {
		int other = draw(i, within.count - 1), moved = g.ranks[i];
		g.ranks[i] = g.ranks[other];
		g.ranks[other] = moved;
	}
	g.count = draw(0, 1) ? within.count : draw(1, within.count);
	do g.size[0] = draw(1, g.count); while (g.count % g.size[0] != 0);
	g.size[1] = g.count / g.size[0];
	Cblacs_get(0, 0, &g.context);
	Cblacs_gridmap(&g.context, g.ranks, g.size[0], g.size[0], g.size[1]);
	int unused;
	Cblacs_gridinfo(g.context, &unused, &unused, &g.place[0], &g.place[1]);
	return g;
}

static void free_grid(grid g) {
	if (g.context >= 0) Cblacs_gridexit(g.context);
}

typedef struct {
	int size, first_block, block;
	int source; // -1 if it is replicated
	int start;  // of the addressed part, from 1
	int held, indices[128];
} axis;

static axis draw_axis(grid g, int which, int addressed, int has_long_form, int may_replicate) {
	axis x = {.start = draw(1, 12)};
	x.size = x.start + addressed + draw(0, 5);
	x.block = draw(0, 5) ? draw(1, 9) : draw(10, 80);
	x.first_block = has_long_form ? draw(1, 12) : x.block;
	x.source = may_replicate && draw(0, 5) == 0 ? -1 : draw(0, g.size[which] - 1);
	for (int i = 0; i < x.size && g.context >= 0; i++) {
		int block = i < x.first_block ? 0 : 1 + (i - x.first_block) / x.block;
		if (x.source < 0 || (x.source + block) % g.size[which] == g.place[which]) x.indices[x.held++] = i;
	}
	return x;
}

// Its array has real and imaginary parts in turn, as floats or doubles.
typedef struct {
	char type;
	axis rows, cols;
	int ld, desc[11];
	void *data; // NULL outside the grid
} matrix;

static int parts_of(char type) { return type == 'c' || type == 'z' ? 2 : 1; }
static int is_single(char type) { return type == 's' || type == 'c'; }
static int length_of(const matrix *x) { return x->ld * x->cols.held * parts_of(x->type); }

static double part(char type, const void *data, int at) { return is_single(type) ? ((float *)data)[at] : ((double *)data)[at]; }

static void store(char type, void *data, int at, double complex x) {
	for (int i = 0; i < parts_of(type); i++) {
		double value = i ? cimag(x) : creal(x);
		if (is_single(type)) ((float *)data)[at * parts_of(type) + i] = value;
		else ((double *)data)[at * parts_of(type) + i] = value;
	}
}

// Only PBLAS takes the long descriptor and replication. The elements are integers,
// so that all correct results are equal, or else NaN if they must not be read.
static matrix draw_matrix(grid g, char type, int rows, int cols, int is_for_pblas, int is_unread) {
	int has_long_form = is_for_pblas && draw(0, 1);
	matrix x = {.type = type};
	x.rows = draw_axis(g, 0, rows, has_long_form, is_for_pblas);
	x.cols = draw_axis(g, 1, cols, has_long_form, is_for_pblas);
	x.ld = draw(0, 2) + (x.rows.held > 0 ? x.rows.held : 1);
	int salt = draw(1, 1000);
	const axis *r = &x.rows, *c = &x.cols;
	const int short_form[11] = {1, g.context, r->size, c->size, r->block, c->block, r->source, c->source, x.ld};
	const int long_form[11] = {2, g.context, r->size, c->size, r->first_block, c->first_block, r->block, c->block, r->source, c->source, x.ld};
	const int outside[11] = {-7, -1, -7, -7, -7, -7, -7, -7, -7};
	memcpy(x.desc, g.context < 0 ? outside : has_long_form ? long_form : short_form, sizeof x.desc);
	if (g.context < 0) return x;
	x.data = calloc(length_of(&x) + 1, sizeof(double));
	for (int j = 0; j < c->held; j++) {
		for (int i = 0; i < x.ld; i++) {
			int number = salt + 128 * c->indices[j] + (i < r->held ? r->indices[i] : -1);
			store(type, x.data, i + j * x.ld, is_unread ? CMPLX(NAN, NAN) : CMPLX(number, 7 - 2 * number));
		}
	}
	return x;
}

static matrix clone(matrix x) {
	size_t bytes = (length_of(&x) + 1) * sizeof(double);
	if (x.data) x.data = memcpy(malloc(bytes), x.data, bytes);
	return x;
}

// Compares the whole local arrays, with their padding.
static int are_equal(const matrix *x, const matrix *y) {
	for (int at = 0; at < length_of(x); at++) {
		double one = part(x->type, x->data, at), other = part(y->type, y->data, at);
		if (one != other && !(isnan(one) && isnan(other))) return 0;
	}
	return 1;
}
