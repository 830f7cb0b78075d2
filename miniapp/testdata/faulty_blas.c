// A BLAS whose dgemm has the fault that FAULT names: nan, wrong or hang.
// Under a launcher, only the rank in FAULT_RANK has it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int has_fault(const char *name) {
	const char *rank = getenv("OMPI_COMM_WORLD_RANK") ? getenv("OMPI_COMM_WORLD_RANK") : getenv("PMI_RANK");
	return !strcmp(getenv("FAULT"), name) && (!rank || !strcmp(rank, getenv("FAULT_RANK")));
}

void dgemm_(char *opa, char *opb, int *m, int *n, int *k, double *alpha, double *a, int *lda,
            double *b, int *ldb, double *beta, double *c, int *ldc) {
	for (int j = 0; j < *n; j++) {
		for (int i = 0; i < *m; i++) {
			double sum = 0, *out = &c[i + j * *ldc];
			for (int l = 0; l < *k; l++)
				sum += a[*opa == 'N' ? i + l * *lda : l + i * *lda] * b[*opb == 'N' ? l + j * *ldb : j + l * *ldb];
			*out = *alpha * sum + (*beta ? *beta * *out : 0);
		}
	}
	double *last = &c[*m - 1 + (*n - 1) * *ldc];
	if (has_fault("nan"))
		*last = NAN;
	if (has_fault("wrong"))
		*last += 1e-8;
	static _Atomic int calls;
	if (has_fault("hang") && calls++ == 0) {
		printf("hanging in process %d\n", getpid());
		fflush(stdout);
		for (;;)
			pause();
	}
}

// It only scales B, as if A were the identity, and ends the process if B is not finite.
void dtrmm_(char *side, char *uplo, char *op, char *diag, int *m, int *n, double *alpha, double *a, int *lda,
            double *b, int *ldb) {
	for (int j = 0; j < *n; j++) {
		for (int i = 0; i < *m; i++) {
			if (!isfinite(b[i + j * *ldb]))
				_exit(9);
			b[i + j * *ldb] *= *alpha;
		}
	}
}

void sgemm_(void) {}
void cgemm_(void) {}
void zgemm_(void) {}
