#define _GNU_SOURCE
#include "choice.h"
#include "engine.h"
#include "log.h"
#include "mpi_calls.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static long threshold = -1;                // COSMA_DIM_THRESHOLD, if it is set
static char is_selected[ROUTINES];         // by COSMA_ROUTINES
static char bad_selection[2 * SETTING_SIZE]; // what is wrong with that, if anything

// Returns whether the word is one that COSMA_ROUTINES takes.
static int select_routines(const char *word) {
	int is_known = strcasecmp(word, "none") == 0;
	for (routine_id id = 0; id < ROUTINES; id++) {
		if (strcasecmp(word, "all") != 0 && strcasecmp(word, routines[id].name) != 0) continue;
		is_selected[id] = 1;
		is_known = 1;
	}
	return is_known;
}

static void read_selection(void) {
	char value[SETTING_SIZE], *rest;
	if (!*setting("COSMA_ROUTINES", value)) select_routines("all");
	for (char *word = strtok_r(value, ", ", &rest); word; word = strtok_r(NULL, ", ", &rest)) {
		if (select_routines(word)) continue;
		snprintf(bad_selection, sizeof bad_selection, "COSMA_ROUTINES has \"%s\": want all, none, or names such as gemm,trsm,gemr2d", word);
		memset(is_selected, 0, sizeof is_selected);
		return;
	}
}

void read_choices(void) {
	read_selection();
	char value[SETTING_SIZE], *end;
	if (*setting("COSMA_DIM_THRESHOLD", value)) {
		threshold = strtol(value, &end, 10);
		if (*end || threshold < 0 || threshold > INT_MAX) threshold = 0; // the engine names the mistake
	}
}

shape shape_of(const pblas_call *call) {
	shape s = {
		.routine = call->routine, .kind = call->kind, .m = call->m, .n = call->n, .k = call->k,
		.grid_rows = call->grid.rows, .grid_cols = call->grid.cols,
	};
	options_of(call, s.options);
	if (call->routine == GEMR2D) return s;
	s.block_rows = result_of(call)->desc.block_rows;
	s.block_cols = result_of(call)->desc.block_cols;
	return s;
}

// This is FNV-1a, with its best bits folded into the low ones.
uint32_t hash_of(const shape *s) {
	const unsigned char *bytes = (const void *)s;
	uint32_t hash = 2166136261;
	for (size_t i = 0; i < sizeof *s; i++) hash = (hash ^ bytes[i]) * 16777619;
	return hash ^ hash >> 16;
}

static int least_dimension(const pblas_call *call) {
	int least = call->m < call->n ? call->m : call->n;
	int is_product = routines[call->routine].terms > 0;
	return is_product && call->k < least ? call->k : least;
}

static workload workload_of(const pblas_call *call) {
	static const int sizes[] = {[COSMA_FLOAT] = 4, [COSMA_DOUBLE] = 8, [COSMA_ZFLOAT] = 8, [COSMA_ZDOUBLE] = 16};
	double elements = (double)call->m * call->n / ranks_in(call->grid);
	int flops_per_term = is_complex(call->kind) ? 8 : 2;
	return (workload){
		.flops = elements * call->k * routines[call->routine].terms * flops_per_term,
		.bytes = elements * sizes[call->kind],
		.ranks = ranks_in(call->grid),
		.least_dimension = least_dimension(call),
		.may_be_local = (call->routine == GEADD || call->routine == TRADD) && call->transa == 'N',
	};
}

// Returns how many processes along one dimension hold some of size indices, from start on.
static int64_t holders(int start, int size, int first, int block, int source, int processes) {
	if (source < 0) return processes;
	if (first < 1 || block < 1) return 0; // which ScaLAPACK will report
	int64_t padding = (int64_t)block - first; // that would make the first block a full one
	int64_t begin = (int64_t)start - 1, last = begin + size - 1;
	int64_t first_block = begin < first ? 0 : (begin + padding) / block;
	int64_t last_block = last < first ? 0 : (last + padding) / block;
	int64_t blocks = last_block - first_block + 1;
	return blocks < processes ? blocks : processes;
}

// PBLAS asks all processes of a grid to make each call, but lets those get away
// without it that have no part in the operands. A review would wait for them forever.
// So a call has a history only if some operand lies on every process; or if it is
// large, and some operand is not confined to one row or column of the grid.
static int is_made_by_all(const pblas_call *call, workload w) {
	if (call->routine == GEMR2D) return 1; // which itself starts with a reduction
	const process_grid grid = call->grid;
	const operand *operands[] = {&call->a, &call->b, &call->c};
	for (int i = 0; i < 3; i++) {
		const operand *x = operands[i];
		const descriptor *d = &x->desc;
		int64_t rows = holders(x->i, x->rows, d->first_rows, d->block_rows, d->source_row, grid.rows);
		int64_t cols = holders(x->j, x->cols, d->first_cols, d->block_cols, d->source_col, grid.cols);
		if (rows == grid.rows && cols == grid.cols) return 1;
		if (is_large(w) && (rows > 1 || grid.rows == 1) && (cols > 1 || grid.cols == 1)) return 1;
	}
	return 0;
}

// The histories of a grid. They belong to its communicator, since the number of a
// context differs among ranks and is used again. All ranks look up the same shapes
// in the same order, and so forget the same ones.
enum { SETS = 64, WAYS = 8 };
typedef struct {
	shape shape;
	int64_t last_use; // 0 if it is free
	history history;
} entry;
typedef struct {
	int64_t uses;
	entry sets[SETS][WAYS];
} grid_histories;

static history *history_of(const pblas_call *call, workload w, uintptr_t comm) {
	grid_histories *all = memory_of(comm, sizeof *all);
	if (!all) abort_call(call, "out of memory");
	shape s = shape_of(call);
	entry *set = all->sets[hash_of(&s) % SETS];
	entry *found = NULL, *oldest = set;
	for (entry *e = set; e < set + WAYS && !found; e++) {
		if (memcmp(&e->shape, &s, sizeof s) == 0) found = e;
		if (e->last_use < oldest->last_use) oldest = e;
	}
	if (!found) {
		found = oldest;
		*found = (entry){.shape = s, .history = new_history(w)};
	}
	found->last_use = ++all->uses;
	return &found->history;
}

// Guesses whether the engine would find a GPU. To ask CUDA would be most of the cost of starting.
static int has_gpu(void) {
	char backend[SETTING_SIZE];
	setting("COSMA_BACKEND", backend);
	if (*backend && strcasecmp(backend, "auto") != 0) return strcasecmp(backend, "gpu") == 0;
	const char *visible = getenv("CUDA_VISIBLE_DEVICES");
	if (visible && (*visible == 0 || *visible == '-')) return 0;
	return access("/dev/nvidiactl", F_OK) == 0;
}

// Guesses how many threads the program's BLAS has.
static int blas_threads(void) {
	static const char *const names[] = {"OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "BLIS_NUM_THREADS", "OMP_NUM_THREADS"};
	char value[SETTING_SIZE];
	for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
		int threads = atoi(setting(names[i], value));
		if (threads > 0) return threads;
	}
	cpu_set_t cpus;
	return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

static evidence agreed_evidence(const history *h, uintptr_t comm, int ranks) {
	static _Atomic int gpu = -1;
	if (gpu < 0) gpu = has_gpu();
	evidence own = {.recent = h->recent, .has_gpu = gpu, .is_cold = !loaded_engine(), .threads = 1};
	if (h->calls == 0) own.threads = blas_threads(); // later there are times to go by
	evidence agreed;
	agree_on_doubles(comm, ranks, (const double *)&own, (double *)&agreed, sizeof own / sizeof(double));
	return agreed;
}

static choice choose_by_rule(const pblas_call *call) {
	// Some illegal calls end here too, for ScaLAPACK to report.
	if (call->grid.rows < 1 || least_dimension(call) < 1) return (choice){.verdict = TOO_SMALL};
	workload w = workload_of(call);
	if (is_too_small(w)) return (choice){.verdict = TOO_SMALL};
	if (!is_made_by_all(call, w)) return (choice){.verdict = ON_PART_OF_GRID};
	if (!knows_mpi()) return (choice){.verdict = is_large(w) ? KEPT : UNKNOWN_MPI}; // the engine will say why not
	uintptr_t comm = communicator_of(call);
	history *h = history_of(call, w, comm);
	if (h->calls >= h->next_review) review(h, w, agreed_evidence(h, comm, ranks_in(call->grid)));
	return (choice){.verdict = h->verdict, .history = h};
}

choice choose(const pblas_call *call) {
	if (*bad_selection && is_first(call->grid)) explain(call->name, bad_selection);
	if (!is_selected[call->routine]) return (choice){.verdict = NOT_SELECTED};
	if (threshold < 0) return choose_by_rule(call);
	int is_kept = threshold == 0 || least_dimension(call) >= threshold;
	return (choice){.verdict = is_kept ? KEPT : BELOW_THRESHOLD, .is_asked_for = 1};
}
