// libcosma.so: the functions of cosma.h, as calls of the engine.
#include "engine.h"
#include "log.h"

#define PGEMM_PARAMETERS(T) \
	const char *transa, const char *transb, const int *m, const int *n, const int *k, \
	const T *alpha, const T *a, const int *ia, const int *ja, const int *desca, \
	const T *b, const int *ib, const int *jb, const int *descb, \
	const T *beta, T *c, const int *ic, const int *jc, const int *descc
#define PGEMM_ARGUMENTS transa, transb, m, n, k, alpha, a, ia, ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc

static const engine *engine_for(const char *routine) {
	engine_access access = reach_engine(WITHOUT_ALTERNATIVE);
	if (!access.engine) exit_with(routine, access.obstacle);
	return access.engine;
}

static void pgemm(cosma_kind kind, PGEMM_PARAMETERS(void)) {
	const char *routine = routines[GEMM].full_names[kind];
	if (!Cblacs_gridinfo || !Cblacs_get || !Cblacs2sys_handle || !Cblacs_abort)
		exit_with(routine, "the program has no BLACS: link ScaLAPACK after the flags of `pkg-config --libs cosma`");
	if (has_wide_integers()) exit_with(routine, wide_integers);
	double start = seconds_now();
	pblas_call call = describe_call(GEMM, kind, (argument[]){PGEMM_ARGUMENTS});
	if (!check_call(&call)) return;
	if (call.m > 0 && call.n > 0) engine_for(routine)->pblas(&call, communicator_of(&call), MUST_COMPUTE);
	log_call(&call, "engine", seconds_now() - start);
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
	static const char *const names[] = {
		[COSMA_FLOAT] = "smultiply_using_layout",
		[COSMA_DOUBLE] = "dmultiply_using_layout",
		[COSMA_ZFLOAT] = "cmultiply_using_layout",
		[COSMA_ZDOUBLE] = "zmultiply_using_layout",
	};
	layout_call call = {
		.routine = names[kind], .kind = kind, .comm = comm, .transa = *transa, .transb = *transb,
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
