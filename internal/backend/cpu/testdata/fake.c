// A BLAS that computes nothing. Its dgemm stores the calling thread's thread
// count in C, as an OpenMP build would see it. INT is its integer type.
#include <stdint.h>

static _Thread_local int threads = 77;

void omp_set_num_threads(int n) { threads = n; }
int omp_get_max_threads(void) { return threads; }

INT idamax_(INT *n, double *x, INT *inc) { return *n > 0 ? *n : 0; }

void dgemm_(char *opa, char *opb, INT *m, INT *n, INT *k, double *alpha, double *a, INT *lda,
            double *b, INT *ldb, double *beta, double *c, INT *ldc) {
	*c = threads;
}

void sgemm_(void) {}
void cgemm_(void) {}
void zgemm_(void) {}
