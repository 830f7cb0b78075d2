// Checks p?gemm against a triple loop. The data are small integers, so every
// correct implementation gives exactly the same result. With PREFIXED it calls
// cosma_p?gemm.
#define _GNU_SOURCE
#include <complex.h>
#include <ctype.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef PREFIXED
#define psgemm_ cosma_psgemm
#define pdgemm_ cosma_pdgemm_
#define PCGEMM COSMA_PCGEMM
#define pzgemm cosma_pzgemm
#elif defined STOCK // which has one spelling
#define PCGEMM pcgemm_
#define pzgemm pzgemm_
#endif
typedef void gemm(const char *, const char *, const int *, const int *, const int *, void *, void *, int *, int *, int *,
	void *, int *, int *, int *, void *, void *, int *, int *, int *);
gemm psgemm_, pdgemm_, PCGEMM, pzgemm;
void Cblacs_get(int, int, int *), Cblacs_gridmap(int *, int *, int, int, int), Cblacs_gridinfo(int, int *, int *, int *, int *);
void Cblacs_gridexit(int), Cblacs_exit(int);

typedef struct {
	char type;
	const char *ops;
	int m, n, k;
	double complex alpha, beta;
	int block, grid[2];
	int size;       // of each square matrix; 0 for three more than needed
	int at[3][2];   // where the operands start, from 0
	int map[2];     // grid position p is rank map[0] + p * map[1]; a step of 0 means 1
	int alias;      // C is stored in A
	double mistake; // is added to an element of the result
	int salt;       // varies the data
	int skip;       // elements to pass over after each that is checked
	int place[2];   // this rank's row and column in the grid
} product;

static int rank;
static _Atomic int failures;

static void expect(int holds, const char *what) {
	if (!holds && failures++ < 3) printf("FAILED on rank %d: %s\n", rank, what);
}

static double complex element(const product *p, int which, int i, int j) {
	if (which < 2 ? p->alpha == 0 : p->beta == 0) return NAN; // must not be read
	unsigned h = (i * 7919u + j * 104729u + which * 31u + p->salt * 977u) * 2654435761u;
	return (int)(h >> 29) - 3 + (strchr("cz", p->type) ? ((int)(h >> 20 & 7) - 4) * I : 0);
}

static void store(char type, void *data, size_t at, double complex x) {
	if (type == 's') ((float *)data)[at] = x;
	if (type == 'd') ((double *)data)[at] = x;
	if (type == 'c') ((float complex *)data)[at] = x;
	if (type == 'z') ((double complex *)data)[at] = x;
}

static double complex load(char type, void *data, size_t at) {
	if (type == 's') return ((float *)data)[at];
	if (type == 'd') return ((double *)data)[at];
	return type == 'c' ? ((float complex *)data)[at] : ((double complex *)data)[at];
}

static int global(const product *p, int axis, int local) {
	return (local / p->block * p->grid[axis] + p->place[axis]) * p->block + local % p->block;
}

typedef struct { int desc[9], rows, cols, i, j; void *data; } matrix;

// Two rows of padding follow the local ones, and are checked like the rest.
static matrix new_matrix(const product *p, int context, int which, int op, int rows, int cols) {
	if (toupper(op) != 'N') return new_matrix(p, context, which, 'N', cols, rows);
	matrix x = {.i = p->at[which][0] + 1, .j = p->at[which][1] + 1};
	int m = p->size ? p->size : x.i + rows + 2, n = p->size ? p->size : x.j + cols + 2;
	while (global(p, 0, x.rows) < m) x.rows++;
	while (global(p, 1, x.cols) < n) x.cols++;
	x.rows += 2;
	memcpy(x.desc, (int[]){1, context, m, n, p->block, p->block, 0, 0, x.rows}, sizeof x.desc);
	x.data = x.cols ? malloc(sizeof(double complex) * x.rows * x.cols) : NULL;
	for (int at = 0; at < x.rows * x.cols; at++)
		store(p->type, x.data, at, element(p, which, global(p, 0, at % x.rows), global(p, 1, at / x.rows)));
	return x;
}

static double complex operand(const product *p, int which, int i, int j) {
	int op = toupper(p->ops[which]);
	double complex x = element(p, which, p->at[which][0] + (op == 'N' ? i : j), p->at[which][1] + (op == 'N' ? j : i));
	return op == 'C' ? conj(x) : x;
}

static double complex expected(const product *p, int i, int j) {
	double complex sum = 0, old = element(p, p->alias ? 0 : 2, i, j);
	i -= p->at[2][0], j -= p->at[2][1];
	if (i < 0 || i >= p->m || j < 0 || j >= p->n) return old;
	for (int l = 0; l < p->k && p->alpha != 0; l++) sum += operand(p, 0, i, l) * operand(p, 1, l, j);
	return p->alpha * sum + (p->beta == 0 ? 0 : p->beta * old);
}

// A product with its grid and matrices.
typedef struct {
	product p;
	int context; // negative outside the grid
	matrix a, b, c;
} problem;

static problem set_up(product p) {
	problem x;
	int map[16], rows = p.grid[0], cols = p.grid[1];
	for (int at = 0; at < rows * cols; at++) map[at / cols + at % cols * rows] = p.map[0] + at * (p.map[1] ? p.map[1] : 1);
	Cblacs_get(0, 0, &x.context);
	Cblacs_gridmap(&x.context, map, rows, rows, cols);
	if (x.context < 0) return x;
	Cblacs_gridinfo(x.context, &rows, &cols, &p.place[0], &p.place[1]);
	x.p = p;
	x.a = new_matrix(&p, x.context, 0, p.ops[0], p.m, p.k);
	x.b = new_matrix(&p, x.context, 1, p.ops[1], p.k, p.n);
	x.c = new_matrix(&p, x.context, 2, 'N', p.m, p.n);
	return x;
}

static void multiply(problem *x) {
	product *p = &x->p;
	matrix a = x->a, b = x->b, c = x->c;
	if (p->alias) c.data = a.data;
	double complex alpha, beta;
	store(p->type, &alpha, 0, p->alpha);
	store(p->type, &beta, 0, p->beta);
	gemm *f = p->type == 's' ? psgemm_ : p->type == 'd' ? pdgemm_ : p->type == 'c' ? PCGEMM : pzgemm;
	f(p->ops, p->ops + 1, &p->m, &p->n, &p->k, &alpha, a.data, &a.i, &a.j, a.desc, b.data, &b.i, &b.j, b.desc, &beta, c.data, &c.i, &c.j, c.desc);
}

static void verify(const problem *x) {
	const product *p = &x->p;
	matrix c = x->c;
	if (p->alias) c.data = x->a.data;
	char what[100];
	sprintf(what, "p%cgemm %s %d %d %d", p->type, p->ops, p->m, p->n, p->k);
	for (int at = 0; at < c.rows * c.cols; at += 1 + p->skip) {
		double complex want = expected(p, global(p, 0, at % c.rows), global(p, 1, at / c.rows));
		double complex got = load(p->type, c.data, at) + (at == 0 ? p->mistake : 0);
		expect(got == want || (isnan(creal(want)) && isnan(creal(got))), what);
	}
}

static void tear_down(problem *x) {
	free(x->a.data);
	free(x->b.data);
	free(x->c.data);
	Cblacs_gridexit(x->context);
}

static void check(product p) {
	problem x = set_up(p);
	if (x.context < 0) return;
	multiply(&x);
	verify(&x);
	tear_down(&x);
}
