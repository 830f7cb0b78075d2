// How a rank that has no engine tells the others, which are waiting in theirs.
#ifndef COSMA_ABSENCE_H
#define COSMA_ABSENCE_H

#include <stdint.h>

#pragma GCC visibility push(hidden)

// Objects in the vote that opens gocosma_context_create, which is firstRankWhere in
// the engine. It does nothing unless MPI runs and the handle is a communicator's.
void announce_absence(int64_t fortran_comm);

#pragma GCC visibility pop

#endif
