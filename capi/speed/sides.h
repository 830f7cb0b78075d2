// What the two benchmarks share: a grid, matrices, and a switch between stock
// ScaLAPACK and a drop-in.
#ifndef COSMA_SIDES_H
#define COSMA_SIDES_H

#include <stddef.h>

#include "../front/shim.h"

typedef enum { STOCK, DROP_IN } side;

// Where calls go. The program defines the drop-in's symbols itself, so this also
// reaches the calls that ScaLAPACK's routines make.
extern side current_side;

// The grid of all ranks that is nearest to a square.
extern int context;
extern process_grid grid;

// Starts MPI, and makes that grid.
void start(int *argc, char ***argv);
int new_grid(int rows, int cols);
void Cblacs_exit(int keep_mpi);
_Noreturn void fail(const char *message, const char *subject);

typedef struct {
	int desc[9];
	process_grid grid;
	int block;
	int rows, cols; // of the local array
	int parts;      // the doubles in an element
	double *data;
} matrix;

matrix new_matrix(int on_context, cosma_kind kind, int rows, int cols, int block);
int global_row(const matrix *x, int local);
int global_col(const matrix *x, int local);
// Returns the sum of all elements' magnitudes, weighted by their rows.
double checksum(const matrix *x);

// These two bracket a timed part. The second returns the slowest rank's seconds.
double start_clock(void);
double stop_clock(double started);
double median(double *times, int n);

#endif
