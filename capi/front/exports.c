// libcosma.so: the functions of cosma.h, as calls of the engine.
#include "engine.h"

static const engine *engine_for(const char *routine) {
	engine_access access = reach_engine(WITHOUT_ALTERNATIVE);
	if (!access.engine) pgemm_exit(routine, access.obstacle);
	return access.engine;
}

static void pgemm(cosma_kind kind, PGEMM_PARAMETERS(void)) {
	const char *routine = pgemm_name(kind);
	if (!Cblacs_gridinfo || !Cblacs_get || !Cblacs2sys_handle || !Cblacs_abort)
		pgemm_exit(routine, "the program has no BLACS: link ScaLAPACK after the flags of `pkg-config --libs cosma`");
	if (pgemm_has_wide_integers()) pgemm_exit(routine, pgemm_wide_integers);
	double start = pgemm_start();
	pgemm_call call = pgemm_describe(kind, PGEMM_ARGUMENTS);
	if (!pgemm_is_legal(&call)) return;
	if (call.m > 0 && call.n > 0) engine_for(routine)->pgemm(&call, pgemm_communicator(&call), MUST_COMPUTE);
	pgemm_log(&call, "engine", start);
}

void cosma_psgemm(PGEMM_PARAMETERS(float)) { pgemm(COSMA_FLOAT, PGEMM_ARGUMENTS); }
void cosma_pdgemm(PGEMM_PARAMETERS(double)) { pgemm(COSMA_DOUBLE, PGEMM_ARGUMENTS); }
void cosma_pcgemm(PGEMM_PARAMETERS(float)) { pgemm(COSMA_ZFLOAT, PGEMM_ARGUMENTS); }
void cosma_pzgemm(PGEMM_PARAMETERS(double)) { pgemm(COSMA_ZDOUBLE, PGEMM_ARGUMENTS); }

SPELLINGS_OF(cosma_psgemm) cosma_psgemm_, COSMA_PSGEMM, COSMA_PSGEMM_;
SPELLINGS_OF(cosma_pdgemm) cosma_pdgemm_, COSMA_PDGEMM, COSMA_PDGEMM_;
SPELLINGS_OF(cosma_pcgemm) cosma_pcgemm_, COSMA_PCGEMM, COSMA_PCGEMM_;
SPELLINGS_OF(cosma_pzgemm) cosma_pzgemm_, COSMA_PZGEMM, COSMA_PZGEMM_;

#define LAYOUT_PARAMETERS(T) \
	MPI_Comm comm, const char *transa, const char *transb, \
	const T *alpha, const cosma_layout *a, const cosma_layout *b, const T *beta, const cosma_layout *c
#define LAYOUT_ARGUMENTS comm, transa, transb, alpha, a, b, beta, c

static void multiply(cosma_kind kind, LAYOUT_PARAMETERS(void)) {
	static const char *const routines[] = {
		[COSMA_FLOAT] = "smultiply_using_layout",
		[COSMA_DOUBLE] = "dmultiply_using_layout",
		[COSMA_ZFLOAT] = "cmultiply_using_layout",
		[COSMA_ZDOUBLE] = "zmultiply_using_layout",
	};
	layout_call call = {
		.routine = routines[kind], .kind = kind, .comm = comm, .transa = *transa, .transb = *transb,
		.alpha = alpha, .beta = beta, .a = a, .b = b, .c = c,
	};
	engine_for(call.routine)->multiply(&call);
}

void smultiply_using_layout(LAYOUT_PARAMETERS(float)) { multiply(COSMA_FLOAT, LAYOUT_ARGUMENTS); }
void dmultiply_using_layout(LAYOUT_PARAMETERS(double)) { multiply(COSMA_DOUBLE, LAYOUT_ARGUMENTS); }
void cmultiply_using_layout(LAYOUT_PARAMETERS(float)) { multiply(COSMA_ZFLOAT, LAYOUT_ARGUMENTS); }
void zmultiply_using_layout(LAYOUT_PARAMETERS(double)) { multiply(COSMA_ZDOUBLE, LAYOUT_ARGUMENTS); }

void cosma_release_memory(void) {
	const engine *loaded = loaded_engine();
	if (loaded && !loaded->obstacle()) loaded->release();
}

SPELLINGS_OF(cosma_release_memory) cosma_release_memory_;
