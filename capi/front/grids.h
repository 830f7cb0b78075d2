// In p?gemr2d only the processes of a matrix's own grid know its layout.
#ifndef COSMA_GRIDS_H
#define COSMA_GRIDS_H

#include "call.h"

// Completes both operands on all processes of the call's grid, and is collective.
// It returns NULL, or on all ranks what is wrong with the call. The operands' lists of
// ranks lie in *memory, which the caller frees.
__attribute__((visibility("hidden"))) const char *share_layouts(pblas_call *call, uintptr_t comm, int **memory);

#endif
