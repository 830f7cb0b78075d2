// A BLAS whose dgemm is three loops. It has no other type.
#include <stdlib.h>

static double element(const double *matrix, int stride, char op, int i, int j) {
	return op == 'N' ? matrix[i + j * stride] : matrix[j + i * stride];
}

void dgemm_(char *opa, char *opb, int *m, int *n, int *k, double *alpha, double *a, int *lda,
            double *b, int *ldb, double *beta, double *c, int *ldc) {
	for (int j = 0; j < *n; j++) {
		for (int i = 0; i < *m; i++) {
			double sum = 0;
			for (int l = 0; l < *k; l++)
				sum += element(a, *lda, *opa, i, l) * element(b, *ldb, *opb, l, j);
			double *out = &c[i + j * *ldc];
			double old = *beta == 0 ? 0 : *beta * *out;
			*out = *alpha * sum + old;
		}
	}
}

void sgemm_(void) { abort(); }
void cgemm_(void) { abort(); }
void zgemm_(void) { abort(); }
