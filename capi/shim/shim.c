// libcosma_pxgemm.so: ScaLAPACK's p?gemm, by link order or LD_PRELOAD.
//
// It is plain C because it is also loaded into every shell and launcher of a
// job. The Go runtime arrives with libcosma.so, at the first call that is kept.
#define _GNU_SOURCE
#include "../pgemm.h"

#include <dlfcn.h>
#include <fenv.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

BLACS void Cigamx2d(int context, char *scope, char *topology, int m, int n, int *a, int lda,
	int *rows, int *cols, int ldi, int to_row, int to_col);

typedef void scalapack_function(PGEMM_PARAMETERS(void));

static scalapack_function *next[4]; // by kind; NULL where ScaLAPACK is static
static long threshold = -1;         // COSMA_DIM_THRESHOLD, if it is set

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

static pgemm_function *engine;
static char load_failure[1024]; // why there is no engine

static void load_engine(void) {
	fenv_t host; // Go's threads must not inherit floating-point traps
	feholdexcept(&host);
	void *lib = dlopen("$ORIGIN/libcosma.so", RTLD_LAZY | RTLD_LOCAL);
	join_function *join = lib ? (join_function *)dlsym(lib, "cosma_internal_join") : NULL;
	const char *cause = join ? join() : dlerror();
	if (cause) snprintf(load_failure, sizeof load_failure, "cannot use libcosma.so: %s", cause);
	else engine = (pgemm_function *)dlsym(lib, "cosma_internal_pgemm");
	fesetenv(&host);
}

// A rank that could not load the engine must not leave the others waiting in it.
static int all_have_engine(const pgemm_call *call) {
	static pthread_once_t loaded = PTHREAD_ONCE_INIT;
	static _Atomic int warned;
	pthread_once(&loaded, load_engine);
	if (!next[call->kind]) {
		if (!engine) pgemm_abort(call, load_failure);
		return 1;
	}
	if (!engine && !warned++) fprintf(stderr, "cosma: %s goes to ScaLAPACK: %s\n", pgemm_name(call->kind), load_failure);
	int lacking = !engine, unused;
	Cigamx2d(call->a.desc.context, "All", " ", 1, 1, &lacking, 1, &unused, &unused, -1, -1, -1);
	return !lacking;
}

static void dispatch(cosma_kind kind, PGEMM_PARAMETERS(void)) {
	static pthread_once_t ready = PTHREAD_ONCE_INIT;
	pthread_once(&ready, set_up);
	double start = pgemm_start();
	pgemm_call call = pgemm_describe(kind, PGEMM_ARGUMENTS);
	const char *path = "scalapack";
	if (!next[kind] || is_worth_keeping(&call)) {
		if (!pgemm_is_legal(&call)) return;
		pgemm_latitude latitude = !next[kind] ? MUST_COMPUTE : threshold >= 0 ? MAY_DECLINE_FAILED : MAY_DECLINE_IF_SLOW;
		if (all_have_engine(&call) && pgemm_run(engine, &call, latitude)) {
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
