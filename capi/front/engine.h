// What the C libraries ask of libgocosma.so, and how they load it.
#ifndef COSMA_ENGINE_H
#define COSMA_ENGINE_H

#include "call.h"
#include "request.h"

#define COSMA_BUILDING
typedef uintptr_t MPI_Comm; // arrives in the same register in both ABIs
#include "../cosma.h"

// The arguments of ?multiply_using_layout.
typedef struct {
	const char *routine;
	cosma_kind kind;
	MPI_Comm comm;
	char transa, transb;
	const void *alpha, *beta;
	const cosma_layout *a, *b, *c;
} layout_call;

// What the engine may do with a call of PBLAS other than compute it.
typedef enum {
	MUST_COMPUTE,        // nothing: a failure aborts the job
	MAY_DECLINE_FAILED,  // leave it to ScaLAPACK after a failure that left the result untouched
	MAY_DECLINE_IF_SLOW, // that too if there is neither a GPU nor a fast BLAS
} latitude;

typedef struct {
	// Returns NULL, or why this thread may call no other function of the engine.
	const char *(*obstacle)(void);
	// Returns NULL, or why the engine cannot use the program's MPI.
	const char *(*join)(void);
	// Returns whether it computed the result.
	int (*pblas)(pblas_call *call, MPI_Comm comm, latitude allowed);
	void (*multiply)(layout_call *call);
	void (*release)(void);
	// Says how much of this process's calls of PBLAS was emulated, or returns NULL if no
	// GPU has counted any. It does not enter Go, so it may be called at exit.
	const char *(*emulation)(void);
	gocosma_status (*answer)(api_request *request);
} engine;

// The engine, or else the reason why it cannot be used now.
typedef struct {
	const engine *engine;
	const char *obstacle;
} engine_access;

// What the caller can do if it is refused the engine.
typedef enum {
	WITHOUT_ALTERNATIVE, // only end the job
	WITH_STATUS,         // tell the program
	WITH_ALTERNATIVE,    // have ScaLAPACK compute the product
} recourse;

#pragma GCC visibility push(hidden)

// Returns the engine, which it loads if need be. With an alternative, the engine
// is refused where it would crowd the program out of its address space.
engine_access reach_engine(recourse if_refused);
// Returns the engine if one of the C libraries has loaded it, or else NULL.
const engine *loaded_engine(void);

#pragma GCC visibility pop

#endif
