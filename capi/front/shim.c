// libcosma_pxgemm.so: ScaLAPACK's p?gemm, by link order or LD_PRELOAD.
//
// It is plain C because it is also loaded into every shell and launcher of a
// job. The Go runtime arrives with libgocosma.so, at the first call that is kept.
#define _GNU_SOURCE
#include "engine.h"
#include "vote.h"

#include <dlfcn.h>
#include <fenv.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef void scalapack_function(PGEMM_PARAMETERS(void));

static scalapack_function *next[4]; // by kind; NULL where ScaLAPACK is static
static long threshold = -1;         // COSMA_DIM_THRESHOLD, if it is set
static int has_wide_integers;

// An interpreter loads ScaLAPACK privately, where neither BLACS nor the next
// p?gemm can be seen from here. This makes such a library global.
static void publish_scalapack(void) {
	for (const struct link_map *lib = _r_debug.r_map; lib && !dlsym(RTLD_DEFAULT, "Cblacs_gridinfo"); lib = lib->l_next) {
		Dl_info owner;
		void *handle = dlopen(lib->l_name, RTLD_LAZY | RTLD_NOLOAD);
		if (!handle) continue;
		if (dladdr(dlsym(handle, "Cblacs_gridinfo"), &owner)) dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
		dlclose(handle);
	}
}

static void set_up(void) {
	static const char *const names[][2] = {
		{"psgemm_", "psgemm"}, {"pdgemm_", "pdgemm"}, {"pcgemm_", "pcgemm"}, {"pzgemm_", "pzgemm"},
	};
	publish_scalapack();
	has_wide_integers = pgemm_has_wide_integers();
	for (int kind = 0; kind < 4; kind++)
		for (int spelling = 0; spelling < 2 && !next[kind]; spelling++)
			next[kind] = (scalapack_function *)dlsym(RTLD_NEXT, names[kind][spelling]);

	char value[SETTING_SIZE], *end;
	if (*pgemm_setting("COSMA_DIM_THRESHOLD", value)) {
		threshold = strtol(value, &end, 10);
		if (*end || threshold < 0 || threshold > INT_MAX) threshold = 0; // the engine names the mistake
	}
}

// By default a call is kept only if it gains even as the first one, which loads
// the engine, sets up a context, plans, and touches fresh workspace.
static const int least_dimension = 256;
static const double least_flops_per_rank = 4e9;

// The choice rests on global arguments alone, so all ranks make it alike.
static int is_worth_keeping(const pgemm_call *call) {
	int least = call->m < call->n ? call->m : call->n;
	if (call->k < least) least = call->k;
	if (threshold >= 0) return threshold == 0 || least >= threshold;
	int64_t ranks = (int64_t)call->grid.rows * call->grid.cols;
	int flops_per_term = call->kind >= COSMA_ZFLOAT ? 8 : 2;
	return least >= least_dimension && (double)call->m * call->n * call->k * flops_per_term >= least_flops_per_rank * ranks;
}

// Says why a call is not computed here. A loop of such calls gets one line.
static void explain(cosma_kind kind, const char *obstacle) {
	static const char *_Atomic last;
	if (atomic_exchange(&last, obstacle) != obstacle) fprintf(stderr, "cosma: %s goes to ScaLAPACK: %s\n", pgemm_name(kind), obstacle);
}

// Offers a legal call to the engine, and returns whether it computed the product.
static int offer(pgemm_call *call) {
	engine_access own = {.obstacle = "the program has set a rounding mode, and the engine rounds to nearest"};
	if (fegetround() == FE_TONEAREST) own = reach_engine(WITH_ALTERNATIVE);
	const char *obstacle = own.engine ? own.engine->join() : own.obstacle;
	// A rank that cannot enter the engine must not leave the others waiting in it.
	MPI_Comm comm = pgemm_communicator(call);
	int rank = call->grid.row * call->grid.cols + call->grid.col;
	int objector = first_objector(comm, call->grid.rows * call->grid.cols, obstacle ? rank : NOBODY);
	if (objector == rank && obstacle) explain(call->kind, obstacle);
	if (objector != NOBODY) return 0;
	return own.engine->pgemm(call, comm, threshold >= 0 ? MAY_DECLINE_FAILED : MAY_DECLINE_IF_SLOW);
}

// Has the engine compute a legal call, where there is no other p?gemm.
static void demand(pgemm_call *call) {
	engine_access own = reach_engine(WITHOUT_ALTERNATIVE);
	if (!own.engine) pgemm_abort(call, own.obstacle);
	own.engine->pgemm(call, pgemm_communicator(call), MUST_COMPUTE);
}

// Returns whether a legal call has been computed.
static int compute(pgemm_call *call) {
	if (call->m == 0 || call->n == 0) return 1;
	if (next[call->kind]) return offer(call);
	demand(call);
	return 1;
}

static void forward_wide(cosma_kind kind, PGEMM_PARAMETERS(void)) {
	if (!next[kind]) pgemm_exit(pgemm_name(kind), pgemm_wide_integers);
	if (pgemm_leads_wide_grid(desca)) explain(kind, pgemm_wide_integers);
	next[kind](PGEMM_ARGUMENTS);
}

static void dispatch(cosma_kind kind, PGEMM_PARAMETERS(void)) {
	static pthread_once_t ready = PTHREAD_ONCE_INIT;
	pthread_once(&ready, set_up);
	if (has_wide_integers) {
		forward_wide(kind, PGEMM_ARGUMENTS);
		return;
	}
	double start = pgemm_start();
	pgemm_call call = pgemm_describe(kind, PGEMM_ARGUMENTS);
	const char *path = "scalapack";
	if (!next[kind] || is_worth_keeping(&call)) {
		if (!pgemm_is_legal(&call)) return;
		if (compute(&call)) {
			pgemm_log(&call, "engine", start);
			return;
		}
		path = "fallback";
	}
	next[kind](PGEMM_ARGUMENTS);
	pgemm_log(&call, path, start);
}

void psgemm_(PGEMM_PARAMETERS(float)) { dispatch(COSMA_FLOAT, PGEMM_ARGUMENTS); }
void pdgemm_(PGEMM_PARAMETERS(double)) { dispatch(COSMA_DOUBLE, PGEMM_ARGUMENTS); }
void pcgemm_(PGEMM_PARAMETERS(float)) { dispatch(COSMA_ZFLOAT, PGEMM_ARGUMENTS); }
void pzgemm_(PGEMM_PARAMETERS(double)) { dispatch(COSMA_ZDOUBLE, PGEMM_ARGUMENTS); }

SPELLINGS_OF(psgemm_) psgemm, psgemm__, PSGEMM, PSGEMM_;
SPELLINGS_OF(pdgemm_) pdgemm, pdgemm__, PDGEMM, PDGEMM_;
SPELLINGS_OF(pcgemm_) pcgemm, pcgemm__, PCGEMM, PCGEMM_;
SPELLINGS_OF(pzgemm_) pzgemm, pzgemm__, PZGEMM, PZGEMM_;
