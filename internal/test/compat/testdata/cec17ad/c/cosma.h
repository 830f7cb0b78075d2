/* The C interface of libcosma.so: C = alpha * op(A) * op(B) + beta * C over MPI.
 *
 * The letters s, d, c and z stand for float, double and their complex forms. A
 * complex number is two reals, real part first. op is chosen by the first
 * character of transa or transb: N for the matrix, T for its transpose and C for
 * its conjugate transpose, in either case.
 *
 * Every function is collective, and is called between MPI_Init and MPI_Finalize
 * by one thread at a time. None returns an error: a failure prints its cause
 * and aborts the job.
 */
#ifndef COSMA_H
#define COSMA_H

#ifndef COSMA_BUILDING /* the library itself is built without an MPI */
#include <mpi.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* These take the arguments of ScaLAPACK's p?gemm, and use the program's BLACS.
 * Fortran calls them by the same names. */
void cosma_psgemm(const char *transa, const char *transb, const int *m, const int *n, const int *k,
	const float *alpha, const float *a, const int *ia, const int *ja, const int *desca,
	const float *b, const int *ib, const int *jb, const int *descb,
	const float *beta, float *c, const int *ic, const int *jc, const int *descc);
void cosma_pdgemm(const char *transa, const char *transb, const int *m, const int *n, const int *k,
	const double *alpha, const double *a, const int *ia, const int *ja, const int *desca,
	const double *b, const int *ib, const int *jb, const int *descb,
	const double *beta, double *c, const int *ic, const int *jc, const int *descc);
void cosma_pcgemm(const char *transa, const char *transb, const int *m, const int *n, const int *k,
	const float *alpha, const float *a, const int *ia, const int *ja, const int *desca,
	const float *b, const int *ib, const int *jb, const int *descb,
	const float *beta, float *c, const int *ic, const int *jc, const int *descc);
void cosma_pzgemm(const char *transa, const char *transb, const int *m, const int *n, const int *k,
	const double *alpha, const double *a, const int *ia, const int *ja, const int *desca,
	const double *b, const int *ib, const int *jb, const int *descb,
	const double *beta, double *c, const int *ic, const int *jc, const int *descc);

/* One block that the calling rank holds. */
typedef struct cosma_block {
	void *data;   /* its elements, column by column */
	int ld;       /* elements from the start of one column to the next */
	int row, col; /* its place in the grid of blocks, from 0 */
} cosma_block;

/* A matrix cut into a grid of blocks, each held by one rank. All fields but the
 * last two are the same on every rank. */
typedef struct cosma_layout {
	int rowblocks, colblocks;
	const int *rowsplit; /* the first row of each block row, from 0, and then the number of rows */
	const int *colsplit; /* likewise for columns */
	const int *owners;   /* the rank that holds block (i, j) is owners[i * colblocks + j] */
	int nlocalblocks;
	const cosma_block *localblocks; /* this rank's blocks, in any order */
} cosma_layout;

/* These multiply matrices in any such layouts over the ranks of comm. The layouts
 * describe A and B as they are stored, before op. */
void smultiply_using_layout(MPI_Comm comm, const char *transa, const char *transb,
	const float *alpha, const cosma_layout *a, const cosma_layout *b, const float *beta, const cosma_layout *c);
void dmultiply_using_layout(MPI_Comm comm, const char *transa, const char *transb,
	const double *alpha, const cosma_layout *a, const cosma_layout *b, const double *beta, const cosma_layout *c);
void cmultiply_using_layout(MPI_Comm comm, const char *transa, const char *transb,
	const float *alpha, const cosma_layout *a, const cosma_layout *b, const float *beta, const cosma_layout *c);
void zmultiply_using_layout(MPI_Comm comm, const char *transa, const char *transb,
	const double *alpha, const cosma_layout *a, const cosma_layout *b, const double *beta, const cosma_layout *c);

/* Frees the plans and the host and GPU memory that earlier multiplies have left
 * for later ones, including those that libcosma_pxgemm.so took. All ranks that
 * have multiplied together call it. A program need not call it before it ends. */
void cosma_release_memory(void);

#ifdef __cplusplus
}
#endif

#endif
