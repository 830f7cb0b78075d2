// A call of gocosma.h, as libgocosma_c.so hands it to the engine.
#ifndef COSMA_REQUEST_H
#define COSMA_REQUEST_H

#include "../gocosma.h"

typedef enum {
	CONTEXT_CREATE,
	CONTEXT_DESTROY,
	LOCAL_SIZE,
	MATRIX_CREATE_BLOCK_CYCLIC,
	MATRIX_CREATE_GRID,
	MATRIX_DESTROY,
	MATRIX_GEMM,
	MATRIX_REDISTRIBUTE,
} api_function;

enum { CAUSE_SIZE = 1024 };

// The fields are named after the parameters, and are 0 where a function has none.
// A handle is a number, and not an address.
typedef struct {
	api_function function;
	int64_t fortran_comm;
	uintptr_t context;
	uintptr_t *created; // the place for a new handle

	const gocosma_block_cyclic *block_cyclic;
	const gocosma_grid *grid;
	int64_t rank, *rows, *cols;

	gocosma_type element_type;
	gocosma_order order;
	gocosma_memory memory;
	const gocosma_array *arrays;
	int64_t count;

	gocosma_op op_a, op_b;
	const gocosma_scalar *alpha, *beta;
	uintptr_t a, b, result;

	char cause[CAUSE_SIZE]; // of a failure, which the engine writes
} api_request;

#endif
