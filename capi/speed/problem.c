#include "problem.h"

#include <complex.h>
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { SALT_OF_A = 1, SALT_OF_B, SALT_OF_C };

static double complex element(const matrix *x, int salt, int i, int j) {
	if (i == j) return x->desc[2] + salt;
	double real = 0.5 + ((i ^ j) + salt * (i + 3 * j)) % 17 / 32.0;
	return x->parts == 1 ? real : CMPLX(real, (5 * i + j + salt) % 13 / 16.0 - 0.375);
}

void fill(matrix *x, int salt) {
	double *next = x->data;
	for (int c = 0; c < x->cols; c++) {
		int j = global_col(x, c);
		for (int r = 0; r < x->rows; r++) {
			double complex value = element(x, salt, global_row(x, r), j);
			*next++ = creal(value);
			if (x->parts == 2) *next++ = cimag(value);
		}
	}
}

const double *deviates(void) {
	static double all[DEVIATES];
	static int are_drawn;
	if (are_drawn) return all;
	unsigned short state[3] = {1, 2, 3}; // the same on all ranks
	for (int i = 0; i < DEVIATES; i += 2) {
		double radius = sqrt(-2 * log(1 - erand48(state)));
		double angle = 2 * M_PI * erand48(state);
		all[i] = radius * cos(angle);
		all[i + 1] = radius * sin(angle);
	}
	are_drawn = 1;
	return all;
}

// A NORMAL column is a run of the deviates, so that filling it is little more than
// a copy. Returns where that starts, by the hash of SplitMix64.
static size_t start_of_column(int salt, int j) {
	uint64_t z = ((uint64_t)salt << 32) + j;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return z ^ z >> 31;
}

static double complex normal_element(const matrix *x, int salt, int i, int j) {
	size_t at = start_of_column(salt, j) + (size_t)x->parts * i;
	double real = deviates()[at % DEVIATES];
	return x->parts == 1 ? real : CMPLX(real, deviates()[(at + 1) % DEVIATES]);
}

static void fill_normal(matrix *x, int salt) {
	const double *from = deviates();
	double *next = x->data;
	for (int c = 0; c < x->cols; c++) {
		size_t column = start_of_column(salt, global_col(x, c));
		for (int top = 0; top < x->rows; top += x->block) {
			size_t first = column + (size_t)x->parts * global_row(x, top);
			int height = x->rows - top < x->block ? x->rows - top : x->block;
			for (int i = 0; i < x->parts * height; i++) *next++ = from[(first + i) % DEVIATES];
		}
	}
}

static double complex input(const problem *p, const matrix *x, int salt, int i, int j) {
	return p->data == NORMAL ? normal_element(x, salt, i, j) : element(x, salt, i, j);
}

static void fill_input(const problem *p, matrix *x, int salt) {
	if (p->data == NORMAL) fill_normal(x, salt);
	else fill(x, salt);
}

static void read_routine(problem *p) {
	const char *name = p->name;
	if (name[0] != 'd' && name[0] != 'z') fail("want a routine whose name starts with d or z: ", name);
	p->kind = name[0] == 'z' ? COSMA_ZDOUBLE : COSMA_DOUBLE;
	size_t length = strcspn(name + 1, ":");
	for (p->routine = 0; p->routine < ROUTINES; p->routine++) {
		const char *known = routines[p->routine].name;
		if (strlen(known) == length && strncmp(known, name + 1, length) == 0) return;
	}
	fail("there is no routine ", name);
}

// Takes the next of the letters, if there is one.
static argument take_letter(const char **letters, char *letter) {
	if (**letters) *letter = *(*letters)++;
	return letter;
}

static argument *add_matrix(argument *next, const matrix *x) {
	static const int first = 1;
	*next++ = x->data;
	*next++ = &first;
	*next++ = &first;
	*next++ = x->desc;
	return next;
}

// alpha is 1 and beta is 0.
static void list_arguments(problem *p, const char *letters) {
	static const double one[2] = {1}, zero[2] = {0};
	argument *next = p->arguments;
	for (const parameter *wanted = routines[p->routine].parameters; *wanted != NO_MORE; wanted++) {
		switch (*wanted) {
		case ARG_SIDE: *next++ = take_letter(&letters, &p->side); break;
		case ARG_UPLO: *next++ = take_letter(&letters, &p->uplo); break;
		case ARG_TRANSA: *next++ = take_letter(&letters, &p->transa); break;
		case ARG_TRANSB: *next++ = take_letter(&letters, &p->transb); break;
		case ARG_DIAG: *next++ = take_letter(&letters, &p->diag); break;
		case ARG_ALPHA: *next++ = one; break;
		case ARG_BETA: *next++ = zero; break;
		case ARG_A: next = add_matrix(next, &p->a); break;
		case ARG_B: next = add_matrix(next, &p->b); break;
		case ARG_C: next = add_matrix(next, &p->c); break;
		case ARG_CONTEXT: *next++ = &context; break;
		default: *next++ = &p->n;
		}
	}
}

void set_up(problem *p, const char *name, int n, int block, distribution data) {
	*p = (problem){.name = name, .data = data, .n = n, .side = 'L', .uplo = 'U', .transa = 'N', .transb = 'N', .diag = 'N'};
	read_routine(p);
	const char *colon = strchr(name, ':');
	const char *letters = colon ? colon + 1 : "";
	if (routines[p->routine].fixed_transpose) p->transa = routines[p->routine].fixed_transpose;
	int context_of_b = context, block_of_b = block;
	if (p->routine == GEMR2D && *letters == 'G') context_of_b = new_grid(1, ranks_in(grid));
	else if (p->routine == GEMR2D) block_of_b = 2 * block;
	p->a = new_matrix(context, p->kind, n, n, block);
	p->b = new_matrix(context_of_b, p->kind, n, n, block_of_b);
	p->c = new_matrix(context, p->kind, n, n, block);
	fill_input(p, &p->a, SALT_OF_A);
	fill_input(p, &p->b, SALT_OF_B);
	list_arguments(p, letters);
}

void tear_down(problem *p) {
	free(p->a.data);
	free(p->b.data);
	free(p->c.data);
}

static int writes_b(const problem *p) { return !position_of(p->routine, ARG_C); }

// A solve gets the triangle's product with B, and so should give B back.
void reset(problem *p) {
	if (writes_b(p)) fill_input(p, &p->b, SALT_OF_B);
	else fill_input(p, &p->c, SALT_OF_C);
	if (p->routine == TRSM) dispatch(TRMM, p->kind, p->arguments);
}

static int is_in_triangle(const problem *p, int i, int j) { return p->uplo == 'U' ? i <= j : i >= j; }

// Returns an element of A as the routine understands it, before op.
static double complex of_a(const problem *p, int i, int j) {
	double complex stored = input(p, &p->a, SALT_OF_A, i, j);
	double complex mirrored = input(p, &p->a, SALT_OF_A, j, i);
	switch (p->routine) {
	case SYMM: return is_in_triangle(p, i, j) ? stored : mirrored;
	case HEMM: return is_in_triangle(p, i, j) ? stored : conj(mirrored);
	case TRMM: return i == j && p->diag == 'U' ? 1 : stored * is_in_triangle(p, i, j);
	default: return stored;
	}
}

static double complex of_b(const problem *p, int i, int j) { return input(p, &p->b, SALT_OF_B, i, j); }

static double complex after(char op, double complex of(const problem *, int, int), const problem *p, int i, int j) {
	if (op == 'N') return of(p, i, j);
	return op == 'T' ? of(p, j, i) : conj(of(p, j, i));
}

// Returns term l of the sum for element (i, j).
static double complex term(const problem *p, int i, int j, int l) {
	double complex a_il = after(p->transa, of_a, p, i, l), a_jl = after(p->transa, of_a, p, j, l);
	double complex b_il = after(p->transa, of_b, p, i, l), b_jl = after(p->transa, of_b, p, j, l);
	switch (p->routine) {
	case GEMM: return a_il * after(p->transb, of_b, p, l, j);
	case SYRK: return a_il * a_jl;
	case HERK: return a_il * conj(a_jl);
	case SYR2K: return a_il * b_jl + b_il * a_jl;
	case HER2K: return a_il * conj(b_jl) + b_il * conj(a_jl);
	default: return p->side == 'L' ? a_il * of_b(p, l, j) : of_b(p, i, l) * after(p->transa, of_a, p, l, j);
	}
}

static double complex expected(const problem *p, int i, int j) {
	int writes_triangle = position_of(p->routine, ARG_UPLO) && !position_of(p->routine, ARG_SIDE);
	if (writes_triangle && !is_in_triangle(p, i, j)) return input(p, &p->c, SALT_OF_C, i, j);
	if (p->routine == TRSM) return of_b(p, i, j);
	if (routines[p->routine].terms == 0) return after(p->transa, of_a, p, i, j);
	double complex sum = 0;
	for (int l = 0; l < p->n; l++) sum += term(p, i, j, l);
	return sum;
}

// NORMAL terms cancel, so their bound is relative to the sum of their sizes. It is
// that of emulation, plus what native arithmetic and our own sum may lose.
static double tolerance(const problem *p, int i, int j, double complex want) {
	if (p->data == PATTERN) return 1e-10 * cabs(want);
	double size = 0;
	for (int l = 0; l < p->n; l++) size += cabs(term(p, i, j, l));
	return (2 * sqrt(p->n) + 32) * 0x1p-53 * size;
}

int is_correct(const problem *p) {
	enum { SAMPLES = 64 };
	const matrix *x = writes_b(p) ? &p->b : &p->c;
	int correct = 1;
	for (int sample = 0; sample < SAMPLES && x->rows > 0 && x->cols > 0; sample++) {
		int r = rand() % x->rows, c = rand() % x->cols;
		const double *at = x->data + x->parts * (r + (size_t)c * x->rows);
		double complex got = x->parts == 1 ? at[0] : CMPLX(at[0], at[1]);
		int i = global_row(x, r), j = global_col(x, c);
		double complex want = expected(p, i, j);
		correct &= cabs(got - want) <= tolerance(p, i, j, want);
	}
	MPI_Allreduce(MPI_IN_PLACE, &correct, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
	return correct;
}
