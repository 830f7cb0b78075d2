// A stand-in for a ScaLAPACK with 64-bit integers, on one process, as MKL's ILP64
// build behaves. With PROGRAM it is a program that calls it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef int64_t integer;
enum { LD = 8 }; // an entry of a descriptor

typedef void gemm(const char *transa, const char *transb, const integer *m, const integer *n, const integer *k,
	const double *alpha, const double *a, const integer *ia, const integer *ja, const integer *desca,
	const double *b, const integer *ib, const integer *jb, const integer *descb,
	const double *beta, double *c, const integer *ic, const integer *jc, const integer *descc);

#ifdef PROGRAM
gemm PROGRAM;

// Multiplies two matrices of ones.
int main(int argc, char **argv) {
	integer n = atoi(argv[1]), one = 1;
	integer desc[9] = {1, 0, n, n, 64, 64, 0, 0, n};
	double alpha = 1, beta = 0, *a = malloc(n * n * sizeof *a), *c = calloc(n * n, sizeof *c);
	for (integer at = 0; at < n * n; at++) a[at] = 1;
	for (int call = 0; call < 2; call++) PROGRAM("N", "N", &n, &n, &n, &alpha, a, &one, &one, desc, a, &one, &one, desc, &beta, c, &one, &one, desc);
	printf("C(1, 1) is %g\n", c[0]);
	return 0;
}
#else
void Cblacs_gridinfo(integer context, integer *rows, integer *cols, integer *row, integer *col) {
	*rows = *cols = context == 0 ? 1 : -1;
	*row = *col = context == 0 ? 0 : -1;
}

void Cblacs_get(void) { abort(); }
void Cblacs2sys_handle(void) { abort(); }
void Cblacs_abort(void) { abort(); }

// Computes the first element only.
void pdgemm_(const char *transa, const char *transb, const integer *m, const integer *n, const integer *k,
	const double *alpha, const double *a, const integer *ia, const integer *ja, const integer *desca,
	const double *b, const integer *ib, const integer *jb, const integer *descb,
	const double *beta, double *c, const integer *ic, const integer *jc, const integer *descc) {
	c[0] = 0;
	for (integer l = 0; l < *k; l++) c[0] += *alpha * a[l * desca[LD]] * b[l];
}
#endif
