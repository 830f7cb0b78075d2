// Checks p?gemm against a triple loop. The data are small integers,
// so every correct implementation gives exactly the same result.
// The argument names a scenario: "layouts" takes 16 ranks, "large" 1 and the others 4.
// With PREFIXED it calls cosma_p?gemm.
#define _GNU_SOURCE
#include <complex.h>
#include <ctype.h>
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <mpi.h>
#include <setjmp.h>
#include <signal.h>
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
} product;

static int rank, failures, row, col;

static void expect(int holds, const char *what) {
	if (!holds && failures++ < 3) printf("FAILED on rank %d: %s\n", rank, what);
}

static double complex element(const product *p, int which, int i, int j) {
	if (which < 2 ? p->alpha == 0 : p->beta == 0) return NAN; // must not be read
	unsigned h = (i * 7919u + j * 104729u + which * 31u) * 2654435761u;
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
	return (local / p->block * p->grid[axis] + (axis ? col : row)) * p->block + local % p->block;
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

static void check(product p) {
	int context, map[16], rows = p.grid[0], cols = p.grid[1];
	for (int at = 0; at < rows * cols; at++) map[at / cols + at % cols * rows] = p.map[0] + at * (p.map[1] ? p.map[1] : 1);
	Cblacs_get(0, 0, &context);
	Cblacs_gridmap(&context, map, rows, rows, cols);
	if (context < 0) return;
	Cblacs_gridinfo(context, &rows, &cols, &row, &col);

	matrix a = new_matrix(&p, context, 0, p.ops[0], p.m, p.k), b = new_matrix(&p, context, 1, p.ops[1], p.k, p.n);
	matrix own = new_matrix(&p, context, 2, 'N', p.m, p.n), c = own;
	if (p.alias) c.data = a.data;
	double complex alpha, beta;
	store(p.type, &alpha, 0, p.alpha);
	store(p.type, &beta, 0, p.beta);
	gemm *f = p.type == 's' ? psgemm_ : p.type == 'd' ? pdgemm_ : p.type == 'c' ? PCGEMM : pzgemm;
	f(p.ops, p.ops + 1, &p.m, &p.n, &p.k, &alpha, a.data, &a.i, &a.j, a.desc, b.data, &b.i, &b.j, b.desc, &beta, c.data, &c.i, &c.j, c.desc);

	char what[100];
	sprintf(what, "p%cgemm %s %d %d %d", p.type, p.ops, p.m, p.n, p.k);
	for (int at = 0; at < c.rows * c.cols; at++) {
		double complex want = expected(&p, global(&p, 0, at % c.rows), global(&p, 1, at / c.rows));
		double complex got = load(p.type, c.data, at) + (at == 0 ? p.mistake : 0);
		expect(got == want || (isnan(creal(want)) && isnan(creal(got))), what);
	}
	free(a.data), free(b.data), free(own.data);
	Cblacs_gridexit(context);
}

static void layouts(void) {
	for (const char *type = "sdcz"; *type; type++) {
		check((product){*type, "NT", 19, 23, 17, 2, 0, 4, {2, 2}, .at = {{1, 2}, {3, 0}, {5, 6}}});
		check((product){*type, "TN", 19, 23, 17, 0, 2, 4, {2, 2}});
	}
	check((product){'d', "NN", 7, 11, 0, 1, 1.2, 2, {2, 2}, .at = {{0}, {0}, {1, 2}}});
	check((product){'d', "NN", 0, 11, 5, 1, 1.2, 2, {2, 2}});
	check((product){'d', "NN", 7, 0, 5, 1, 1.2, 2, {2, 2}});
	for (int i = 0; i < 36; i++)
		check((product){i % 2 ? 'c' : 'z', (char[]){"NTCntc"[i / 6], "NTCntc"[i % 6], 0}, 9, 8, 7, 1 + 2 * I, 3 - I, 3, {2, 2}});
	check((product){'d', "NT", 512, 32, 736, 1, 1, 32, {2, 4}, 1280, {{0, 544}, {512, 544}, {0, 512}}});
	check((product){'d', "TN", 16, 16, 96, 1, 1, 32, {2, 8}});
	check((product){'d', "TN", 26, 13, 448, 1, 1, 13, {2, 7}});
	check((product){'d', "TN", 10, 10, 1000, 1, 1, 128, {2, 2}});
	check((product){'d', "NN", 8, 8, 8, -1, 1, 3, {2, 2}, 16, {{8, 0}, {0, 8}, {8, 8}}, .alias = 1});
	check((product){'d', "NN", 30, 20, 10, 1, 1, 4, {2, 2}, .map = {3, -1}});
	for (int first = 15; first > 3; first--) // more sets of ranks than a process keeps contexts for
		check((product){'z', "NC", 30, 20, 10, 1, 1, 4, {1, 2}, .map = {first, 3 - first}});
	check((product){'d', "NN", 30, 20, 10, 1, 1, 4, {3, 2}, .map = {13, -2}});
}

static int duplicates;

int MPI_Comm_idup(MPI_Comm comm, MPI_Comm *copy, MPI_Request *request) {
	duplicates++;
	return PMPI_Comm_idup(comm, copy, request);
}

static long resident_pages(void) {
	long pages = 0;
	FILE *statm = fopen("/proc/self/statm", "r");
	expect(fscanf(statm, "%*d %ld", &pages) == 1, "reading statm");
	fclose(statm);
	return pages;
}

// Each product has a new grid with the number of the last one.
static void repetition(void) {
	long pages = 0;
	int handles = 0;
	for (int round = 0; round < 40; round++) {
		if (round == 20) pages = resident_pages(), handles = duplicates;
		check((product){'d', "NT", 23, 23, 4, 1, 0, 8, {2, 2}});
		check((product){'d', "NT", 83, 83, 83, 1, 0, 8, {1, 4}, .map = {3, -1}});
		check((product){'d', "TN", 83, 77, 83, 1, 0, 8, {3, 1}});
		check((product){'d', "TN", 40 - round, 7, 3, 1, 0, 8, {2, 1}, .map = {1, 2}});
	}
	expect(duplicates == handles, "communicators level off");
	expect(resident_pages() - pages < 2048, "memory levels off");
}

static sigjmp_buf recovery;
static volatile sig_atomic_t caught;
static void on_signal(int number) {
	caught = number;
	if (number == SIGSEGV) siglongjmp(recovery, 1);
}

static void host(void) {
	const int signals[] = {SIGUSR1, SIGTERM, SIGINT, SIGPIPE};
	for (int i = 0; i < 4; i++) signal(signals[i], on_signal);
	signal(SIGSEGV, on_signal);
	setenv("COSMA_LOG", " On", 1);
	setenv("COSMA_DIM_THRESHOLD", "0", 1);
	feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
	check((product){'d', "NN", 30, 20, 10, 1, 1, 4, {2, 2}});
	expect(fegetexcept() == (FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW), "floating-point traps stay");
	fedisableexcept(FE_ALL_EXCEPT);
	for (int i = 0; i < 4; i++) expect(raise(signals[i]) == 0 && caught == signals[i], strsignal(signals[i]));
	if (!sigsetjmp(recovery, 1)) *(volatile int *)8 = 0;
	expect(caught == SIGSEGV, "the fault handler runs");
	MPI_Errhandler handler;
	MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
	expect(handler == MPI_ERRORS_ARE_FATAL, "the error handler stays");
}

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	const char *scenario = argv[1];
	product small = {'z', "NC", 30, 20, 10, 1 - 2 * I, 0.5, 4, {2, 2}, .at = {{1, 2}, {3, 4}, {5, 6}}};
	if (strcmp(scenario, "layouts") == 0) layouts();
	else if (strcmp(scenario, "repetition") == 0) repetition();
	else if (strcmp(scenario, "host") == 0) host();
	else if (strcmp(scenario, "large") == 0) check((product){'z', "NN", 800, 800, 800, 0, 2, 64, {1, 1}});
	else if (strcmp(scenario, "overlap") == 0) check((product){'d', "NN", 8, 8, 8, 1, 1, 3, {2, 2}, 16, .alias = 1});
	else if (strcmp(scenario, "outside") == 0) check((product){'d', "NN", 8, 8, 8, 1, 1, 3, {2, 2}, 16, {{0}, {9, 0}}});
	else {
		small.mistake = argc > 2 ? atof(argv[2]) : 0;
		check(small);
	}
	if (rank == 0) printf("Go is %s\n", dlopen("libcosma.so", RTLD_LAZY | RTLD_NOLOAD) ? "loaded" : "not loaded");
	Cblacs_exit(0);
	return failures > 0;
}
