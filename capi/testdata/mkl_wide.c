// Squares a matrix of ones with a real ScaLAPACK that has 64-bit integers, on two ranks.
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef int64_t integer;
void Cblacs_get(integer, integer, integer *), Cblacs_gridinit(integer *, const char *, integer, integer), Cblacs_exit(integer);
void pdgemm_();

int main(int argc, char **argv) {
	MPI_Init(&argc, &argv);
	integer n = atoi(argv[1]), half = n / 2, one = 1, context, wrong = 0;
	Cblacs_get(0, 0, &context);
	Cblacs_gridinit(&context, "Row", 1, 2);
	integer desc[9] = {1, context, n, n, half, half, 0, 0, n};
	double alpha = 1, beta = 0, *a = malloc(n * half * sizeof *a), *c = calloc(n * half, sizeof *c);
	for (integer at = 0; at < n * half; at++) a[at] = 1;
	pdgemm_("N", "N", &n, &n, &n, &alpha, a, &one, &one, desc, a, &one, &one, desc, &beta, c, &one, &one, desc);
	for (integer at = 0; at < n * half; at++) wrong += c[at] != n;
	printf("%ld wrong elements\n", (long)wrong);
	Cblacs_exit(0);
	return wrong > 0;
}
