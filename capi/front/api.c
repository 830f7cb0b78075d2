// libgocosma_c.so: the functions of gocosma.h, as requests to the engine. The engine
// checks all arguments, since only it can tell the other ranks of a mistake.
#include "absence.h"
#include "engine.h"

#include <stdio.h>

enum { LONGEST_NAME = 64 };

static _Thread_local char last_error[LONGEST_NAME + CAUSE_SIZE];

const char *gocosma_version(void) { return GOCOSMA_VERSION; }

const char *gocosma_last_error(void) { return last_error; }

static gocosma_status fail(gocosma_status status, const char *function, const char *cause) {
	snprintf(last_error, sizeof last_error, "%s: %s", function, cause);
	return status;
}

static gocosma_status submit(const char *function, api_request *request) {
	if (request->created) *request->created = 0;
	engine_access access = reach_engine(WITH_STATUS);
	if (!access.engine) {
		// If the engine is loaded and still refuses, this is a forked child or a
		// signal handler, and neither may call MPI.
		int others_wait = request->function == CONTEXT_CREATE && !loaded_engine();
		if (others_wait) announce_absence(request->fortran_comm);
		return fail(GOCOSMA_UNAVAILABLE, function, access.obstacle);
	}
	gocosma_status status = access.engine->answer(request);
	if (status != GOCOSMA_SUCCESS) return fail(status, function, request->cause);
	return GOCOSMA_SUCCESS;
}

gocosma_status gocosma_context_create(int64_t fortran_comm, gocosma_context **context) {
	api_request request = {.function = CONTEXT_CREATE, .fortran_comm = fortran_comm, .created = (uintptr_t *)context};
	return submit(__func__, &request);
}

gocosma_status gocosma_context_destroy(gocosma_context *context) {
	if (!context) return GOCOSMA_SUCCESS;
	api_request request = {.function = CONTEXT_DESTROY, .context = (uintptr_t)context};
	return submit(__func__, &request);
}

gocosma_status gocosma_local_size(const gocosma_block_cyclic *layout, int64_t rank, int64_t *rows, int64_t *cols) {
	api_request request = {.function = LOCAL_SIZE, .block_cyclic = layout, .rank = rank, .rows = rows, .cols = cols};
	return submit(__func__, &request);
}

gocosma_status gocosma_matrix_create_block_cyclic(gocosma_context *context, const gocosma_block_cyclic *layout,
	gocosma_type type, gocosma_order order, gocosma_memory memory, const gocosma_array *array, gocosma_matrix **matrix) {
	api_request request = {
		.function = MATRIX_CREATE_BLOCK_CYCLIC, .context = (uintptr_t)context, .block_cyclic = layout,
		.element_type = type, .order = order, .memory = memory,
		.arrays = array, .count = 1, .created = (uintptr_t *)matrix,
	};
	return submit(__func__, &request);
}

gocosma_status gocosma_matrix_create_grid(gocosma_context *context, const gocosma_grid *layout,
	gocosma_type type, gocosma_order order, gocosma_memory memory, const gocosma_array *arrays, int64_t count,
	gocosma_matrix **matrix) {
	api_request request = {
		.function = MATRIX_CREATE_GRID, .context = (uintptr_t)context, .grid = layout,
		.element_type = type, .order = order, .memory = memory,
		.arrays = arrays, .count = count, .created = (uintptr_t *)matrix,
	};
	return submit(__func__, &request);
}

gocosma_status gocosma_matrix_destroy(gocosma_matrix *matrix) {
	if (!matrix) return GOCOSMA_SUCCESS;
	api_request request = {.function = MATRIX_DESTROY, .a = (uintptr_t)matrix};
	return submit(__func__, &request);
}

gocosma_status gocosma_gemm(gocosma_context *context, gocosma_op op_a, gocosma_op op_b,
	const gocosma_scalar *alpha, const gocosma_matrix *a, const gocosma_matrix *b,
	const gocosma_scalar *beta, gocosma_matrix *c) {
	api_request request = {
		.function = MATRIX_GEMM, .context = (uintptr_t)context, .op_a = op_a, .op_b = op_b,
		.alpha = alpha, .a = (uintptr_t)a, .b = (uintptr_t)b, .beta = beta, .result = (uintptr_t)c,
	};
	return submit(__func__, &request);
}

gocosma_status gocosma_redistribute(gocosma_context *context, gocosma_op op,
	const gocosma_scalar *alpha, const gocosma_matrix *a, const gocosma_scalar *beta, gocosma_matrix *b) {
	api_request request = {
		.function = MATRIX_REDISTRIBUTE, .context = (uintptr_t)context, .op_a = op,
		.alpha = alpha, .a = (uintptr_t)a, .beta = beta, .result = (uintptr_t)b,
	};
	return submit(__func__, &request);
}
