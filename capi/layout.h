// cosma.h as the library sees it, and a ?multiply_using_layout call.
#ifndef COSMA_LAYOUT_H
#define COSMA_LAYOUT_H

#include "pgemm.h"

#define COSMA_BUILDING
typedef uintptr_t MPI_Comm; // arrives in the same register in both ABIs
#include "cosma.h"

typedef struct {
	cosma_kind kind;
	MPI_Comm comm;
	char transa, transb;
	const void *alpha, *beta;
	const cosma_layout *a, *b, *c;
} layout_call;

#endif
