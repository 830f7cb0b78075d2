// Checks ?multiply_using_layout, exactly, on ranks 3, 2 and 1 of four. An
// argument names a mistake to make. It links neither ScaLAPACK nor BLACS.
#include <complex.h>
#include <cosma.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { M = 7, N = 5, K = 6 };
static int rank, is_complex, is_single;

static double complex element(int which, int i, int j) { return (i * 3 + j * 5 + which) % 7 - 3 + is_complex * ((i + 2 * j) % 3) * I; }

static void store(void *data, int at, double complex x) {
	for (int part = 0; part <= is_complex; part++)
		if (is_single) ((float *)data)[(at << is_complex) + part] = part ? cimag(x) : creal(x);
		else ((double *)data)[(at << is_complex) + part] = part ? cimag(x) : creal(x);
}

static double complex load(void *data, int at) {
	if (is_complex) return is_single ? ((float complex *)data)[at] : ((double complex *)data)[at];
	return is_single ? ((float *)data)[at] : ((double *)data)[at];
}

typedef struct {
	cosma_layout layout;
	int rowsplit[3], colsplit[4], owners[6];
	cosma_block blocks[6];
	double complex data[6][64];
} matrix;

// Makes 2 by 3 uneven blocks, listed backwards. C starts as NaN.
static void fill(matrix *x, int which, int rows, int cols) {
	*x = (matrix){{2, 3, x->rowsplit, x->colsplit, x->owners, 0, x->blocks}, {0, 1 + which, rows}, {0, 1, 3, cols}};
	for (int at = 5; at >= 0; at--) {
		int r = at / 3, c = at % 3;
		if ((x->owners[at] = (at / 2 + which) % 3) != rank) continue;
		x->blocks[x->layout.nlocalblocks++] = (cosma_block){x->data[at], 8, r, c};
		for (int i = x->rowsplit[r]; i < x->rowsplit[r + 1]; i++)
			for (int j = x->colsplit[c]; j < x->colsplit[c + 1]; j++)
				store(x->data[at], i - x->rowsplit[r] + 8 * (j - x->colsplit[c]), which == 2 ? NAN : element(which, i, j));
	}
}

// Returns the number of wrong elements of C = 2 * A^H * B.
static int count_wrong(const matrix *c) {
	int wrong = 0;
	for (const cosma_block *b = c->blocks; b < c->blocks + c->layout.nlocalblocks; b++)
		for (int i = c->rowsplit[b->row]; i < c->rowsplit[b->row + 1]; i++)
			for (int j = c->colsplit[b->col]; j < c->colsplit[b->col + 1]; j++) {
				double complex want = 0;
				for (int l = 0; l < K; l++) want += 2 * conj(element(0, l, i)) * element(1, l, j);
				wrong += load(b->data, i - c->rowsplit[b->row] + 8 * (j - c->colsplit[b->col])) != want;
			}
	return wrong;
}

static int check(MPI_Comm comm, char type, const char *mistake) {
	static matrix a, b, c;
	is_complex = type == 'c' || type == 'z', is_single = type == 's' || type == 'c';
	fill(&a, 0, K, M), fill(&b, 1, K, N), fill(&c, 2, M, N);
	if (count_wrong(&c) == 0) return 1; // the check must be able to fail
	if (strcmp(mistake, "missing") == 0 && rank == 1) b.layout.nlocalblocks--;
	if (strcmp(mistake, "owner") == 0) c.owners[4] = 3;
	const char *op = strcmp(mistake, "shape") == 0 ? "N" : strcmp(mistake, "letter") == 0 ? "X" : "c";
	const float two_f[2] = {2}, zero_f[2] = {0};
	const double two[2] = {2}, zero[2] = {0};
	if (type == 's') smultiply_using_layout(comm, op, "n", two_f, &a.layout, &b.layout, zero_f, &c.layout);
	if (type == 'd') dmultiply_using_layout(comm, op, "N", two, &a.layout, &b.layout, zero, &c.layout);
	if (type == 'c') cmultiply_using_layout(comm, op, "N", two_f, &a.layout, &b.layout, zero_f, &c.layout);
	if (type == 'z') zmultiply_using_layout(comm, op, "N", two, &a.layout, &b.layout, zero, &c.layout);
	return count_wrong(&c);
}

int main(int argc, char **argv) {
	const char *mistake = argc > 1 ? argv[1] : "";
	int wrong = 0, world_rank;
	cosma_release_memory();
	if (strcmp(mistake, "early") == 0) check(MPI_COMM_WORLD, 'd', mistake);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
	for (int order = -1; order <= 1; order += 2) { // the same ranks, in two orders
		MPI_Comm comm;
		MPI_Comm_split(MPI_COMM_WORLD, world_rank > 0 ? 0 : MPI_UNDEFINED, order * world_rank, &comm);
		if (comm == MPI_COMM_NULL) continue;
		MPI_Comm_rank(comm, &rank);
		for (const char *type = "sdcz"; *type; type++) {
			if (*type == 'z') cosma_release_memory();
			wrong += check(comm, *type, mistake);
		}
		MPI_Comm_free(&comm);
	}
	MPI_Finalize();
	cosma_release_memory();
	if (strcmp(mistake, "late") == 0) rank = 0, check(MPI_COMM_WORLD, 'd', mistake);
	printf("%d wrong\n", wrong);
	return wrong > 0;
}
