// The little that the drop-ins ask of MPI, with no engine and in either ABI.
#ifndef COSMA_MPI_CALLS_H
#define COSMA_MPI_CALLS_H

#include <limits.h>
#include <stdint.h>

enum { NOBODY = INT_MAX };

#pragma GCC visibility push(hidden)

// Says whether the program's MPI has one of the two ABIs. The engine knows no other either.
int knows_mpi(void);

// Each rank passes its own number if it objects, and otherwise NOBODY. All get
// the lowest that was passed. With an unknown MPI every rank objects.
int first_objector(uintptr_t comm, int ranks, int own);

// The rest need a known MPI.

// These give all ranks the greatest of each value.
void agree_on_ints(uintptr_t comm, int ranks, const int *own, int *greatest, int count);
void agree_on_doubles(uintptr_t comm, int ranks, const double *own, double *greatest, int count);

// Returns the memory that belongs to a communicator, which is zero at first, and
// is freed with it. It returns NULL if there is none to be had.
void *memory_of(uintptr_t comm, unsigned bytes);

int rank_in_world(void);

#pragma GCC visibility pop

#endif
