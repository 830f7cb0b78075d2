// The way of a call through a drop-in, which replaces ScaLAPACK's routines by link
// order or LD_PRELOAD.
//
// It is plain C because it is also loaded into every shell and launcher of a
// job. The Go runtime arrives with libgocosma.so, at the first call that is kept.
#define _GNU_SOURCE
#include "shim.h"
#include "choice.h"
#include "engine.h"
#include "grids.h"
#include "log.h"
#include "mpi_calls.h"
#include "report.h"

#include <dlfcn.h>
#include <fenv.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int is_wide;  // ScaLAPACK has 64-bit integers
static int is_timed; // every call is, for the log or the report

// An interpreter loads ScaLAPACK privately, where neither BLACS nor the next
// routine can be seen from here. This makes such a library global.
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
	publish_scalapack();
	is_wide = has_wide_integers();
	read_choices();
	int is_reporting = !is_wide && open_report();
	is_timed = is_reporting || is_logging();
}

// A function ignores the arguments beyond its own, so one type serves all routines.
typedef void scalapack_function(LIST_19(argument));

// Returns the function that ours replaces, or NULL where ScaLAPACK is static.
static scalapack_function *next_function(routine_id id, cosma_kind kind) {
	static scalapack_function *_Atomic functions[ROUTINES][KINDS];
	static _Atomic char was_sought[ROUTINES][KINDS];
	if (was_sought[id][kind]) return functions[id][kind];
	static const char *const endings[] = {"_", ""};
	scalapack_function *found = NULL;
	for (int i = 0; i < 2 && !found; i++) {
		char name[16];
		snprintf(name, sizeof name, "p%c%s%s", "sdcz"[kind], routines[id].name, endings[i]);
		found = (scalapack_function *)dlsym(RTLD_NEXT, name);
	}
	functions[id][kind] = found;
	was_sought[id][kind] = 1;
	return found;
}

static void forward(scalapack_function *next, const argument a[MOST_ARGUMENTS]) {
	next(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14], a[15], a[16], a[17], a[18]);
}

// Offers a legal call to the engine, and returns whether it computed the result.
static int offer(pblas_call *call, MPI_Comm comm, latitude allowed) {
	engine_access own = {.obstacle = "the program has set a rounding mode, and the engine rounds to nearest"};
	if (fegetround() == FE_TONEAREST) own = reach_engine(WITH_ALTERNATIVE);
	const char *obstacle = own.engine ? own.engine->join() : own.obstacle;
	// A rank that cannot enter the engine must not leave the others waiting in it.
	int rank = rank_in(call->grid);
	int objector = first_objector(comm, ranks_in(call->grid), obstacle ? rank : NOBODY);
	if (objector == rank && obstacle) explain(call->name, obstacle);
	if (objector != NOBODY) return 0;
	return own.engine->pblas(call, comm, allowed);
}

// Has the engine compute a legal call, where there is no other routine.
static int demand(pblas_call *call, MPI_Comm comm) {
	engine_access own = reach_engine(WITHOUT_ALTERNATIVE);
	if (!own.engine) abort_call(call, own.obstacle);
	return own.engine->pblas(call, comm, MUST_COMPUTE);
}

// Returns whether a call has been computed.
static int compute(pblas_call *call, latitude allowed) {
	if (call->m == 0 || call->n == 0) return 1;
	MPI_Comm comm = communicator_of(call);
	int *rank_lists = NULL;
	const char *wrong = call->routine == GEMR2D ? share_layouts(call, comm, &rank_lists) : NULL;
	if (wrong && allowed == MUST_COMPUTE) abort_call(call, wrong);
	int computed = 0;
	if (!wrong) computed = allowed == MUST_COMPUTE ? demand(call, comm) : offer(call, comm, allowed);
	else if (is_first(call->grid)) explain(call->name, wrong);
	free(rank_lists);
	return computed;
}

// p?gemr2d is not part of PBLAS, and has checks and messages of its own. So
// where it exists, it gets the calls that seem illegal.
static int is_checked_here(const pblas_call *call, latitude allowed) {
	if (call->routine != GEMR2D) return 1;
	if (call->m == 0 || call->n == 0) return 0;
	return allowed == MUST_COMPUTE || call->grid.rows < 1;
}

static void forward_wide(routine_id id, cosma_kind kind, const argument arguments[]) {
	const char *name = routines[id].full_names[kind];
	scalapack_function *next = next_function(id, kind);
	if (!next) exit_with(name, wide_integers);
	if (leads_wide_grid(id, arguments)) explain(name, wide_integers);
	forward(next, arguments);
}

void dispatch(routine_id id, cosma_kind kind, const argument arguments[MOST_ARGUMENTS]) {
	static pthread_once_t ready = PTHREAD_ONCE_INIT;
	pthread_once(&ready, set_up);
	if (is_wide) {
		forward_wide(id, kind, arguments);
		return;
	}
	scalapack_function *next = next_function(id, kind);
	pblas_call call = describe_call(id, kind, arguments);
	choice chosen = next ? choose(&call) : (choice){.verdict = KEPT};
	int needs_time = is_timed || chosen.history;
	double start = needs_time ? seconds_now() : 0;

	verdict outcome = chosen.verdict;
	if (outcome == KEPT) {
		latitude allowed = chosen.is_asked_for ? MAY_DECLINE_FAILED : MAY_DECLINE_IF_SLOW;
		if (!next) allowed = MUST_COMPUTE;
		if (is_checked_here(&call, allowed) && !check_call(&call)) return;
		if (!compute(&call, allowed)) outcome = ENGINE_DECLINED;
	}
	if (outcome != KEPT) forward(next, arguments);

	if (!needs_time) return;
	double seconds = seconds_now() - start;
	if (chosen.history) record(chosen.history, outcome, seconds);
	report_call(&call, outcome, seconds);
	log_call(&call, path_of(outcome), seconds);
}
