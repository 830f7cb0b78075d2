// One call of a routine on square matrices, and a check of its result.
#ifndef COSMA_PROBLEM_H
#define COSMA_PROBLEM_H

#include "sides.h"

typedef enum {
	PATTERN, // short fractions under a dominant diagonal, which suit every routine
	NORMAL,  // of mean 0 and variance 1, which do not suit a solve
} distribution;

typedef struct {
	const char *name;
	distribution data;
	routine_id routine;
	cosma_kind kind;
	char side, uplo, transa, transb, diag;
	int n;
	matrix a, b, c;
	argument arguments[MOST_ARGUMENTS];
} problem;

// The name is a routine and perhaps its letters, as in dgemm or ztrsm:RUCN. The
// letter of dgemr2d is B for blocks of twice the size, or G for a grid of one row.
void set_up(problem *p, const char *name, int n, int block, distribution data);
void tear_down(problem *p);

// Fills a matrix with the PATTERN. With salt 0 a real one is symmetric and diagonally dominant.
void fill(matrix *x, int salt);
// The NORMAL elements are all taken from this many deviates.
enum { DEVIATES = 1 << 20 };
const double *deviates(void);
// Prepares the result for a call.
void reset(problem *p);
// Compares some elements on every rank with their definition.
int is_correct(const problem *p);

#endif
