// A vote among the ranks of a grid that needs no engine.
#ifndef COSMA_VOTE_H
#define COSMA_VOTE_H

#include <limits.h>
#include <stdint.h>

enum { NOBODY = INT_MAX };

// Each rank passes its own number if it objects, and otherwise NOBODY. All get
// the lowest that was passed.
__attribute__((visibility("hidden"))) int first_objector(uintptr_t comm, int ranks, int own);

#endif
