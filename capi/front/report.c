#define _GNU_SOURCE
#include "report.h"
#include "choice.h"
#include "engine.h"
#include "log.h"
#include "mpi_calls.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	ROWS = 8192,    // that are kept; further shapes count only in the totals
	PROBES = 32,    // the places that a row may have
	ROWS_SHOWN = 20,
};

typedef struct {
	int64_t calls;
	double seconds;
} tally;

typedef struct {
	shape shape;
	verdict outcome;
	tally tally;
} row;

typedef struct { tally kept, forwarded; } total;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static row *rows; // NULL if this process does not report
static total totals[ROUTINES][KINDS];
static pid_t reporter;
static int is_emulation_on;
static const engine *_Atomic used_engine; // once it has computed a call

int open_report(void) {
	if (!is_switched_on("COSMA_REPORT") || !knows_mpi() || rank_in_world() != 0) return 0;
	reporter = getpid();
	is_emulation_on = is_switched_on("COSMA_EMULATION");
	rows = calloc(ROWS, sizeof *rows);
	return rows != NULL;
}

const char *path_of(verdict outcome) {
	if (outcome == KEPT) return "engine";
	return outcome == ENGINE_DECLINED ? "fallback" : "scalapack";
}

static const char *const reasons[] = {
	[KEPT] = "",
	[NOT_YET_PAID] = "had not yet lost what the engine costs to start",
	[WAS_SLOWER] = "the engine was tried, and was slower",
	[ENGINE_DECLINED] = "the engine could not take it",
	[TOO_SMALL] = "too small to gain",
	[ON_PART_OF_GRID] = "lies on a part of the grid",
	[BELOW_THRESHOLD] = "below COSMA_DIM_THRESHOLD",
	[NOT_SELECTED] = "not in COSMA_ROUTINES",
	[UNKNOWN_MPI] = "the MPI is not known",
};

static void add(tally *sum, tally more) {
	sum->calls += more.calls;
	sum->seconds += more.seconds;
}

// Returns NULL if there is no room for another row.
static row *row_of(const shape *s, verdict outcome) {
	uint32_t hash = hash_of(s);
	for (int probe = 0; probe < PROBES; probe++) {
		row *r = &rows[(hash + probe) % ROWS];
		if (r->tally.calls == 0) *r = (row){.shape = *s, .outcome = outcome};
		if (r->outcome == outcome && memcmp(&r->shape, s, sizeof *s) == 0) return r;
	}
	return NULL;
}

void report_call(const pblas_call *call, verdict outcome, double seconds) {
	if (!rows) return;
	if (outcome == KEPT && !used_engine) used_engine = loaded_engine();
	shape s = shape_of(call);
	s.block_rows = s.block_cols = 0; // the table does not show them
	tally one = {.calls = 1, .seconds = seconds};
	total *t = &totals[call->routine][call->kind];
	pthread_mutex_lock(&lock);
	add(outcome == KEPT ? &t->kept : &t->forwarded, one);
	row *r = row_of(&s, outcome);
	if (r) add(&r->tally, one);
	pthread_mutex_unlock(&lock);
}

static void print_total(FILE *out, const char *name, total t) {
	tally all = t.kept;
	add(&all, t.forwarded);
	if (all.calls == 0) return;
	fprintf(out, "  %-9s %9lld %10.3f %12lld %14.3f\n", name, (long long)all.calls, all.seconds, (long long)t.kept.calls, t.kept.seconds);
}

// Returns the sum of all calls.
static tally print_totals(FILE *out) {
	total all = {0};
	fprintf(out, "  %-9s %9s %10s %12s %14s\n", "routine", "calls", "seconds", "engine calls", "engine seconds");
	for (routine_id id = 0; id < ROUTINES; id++) {
		for (cosma_kind kind = 0; kind < KINDS; kind++) {
			total t = totals[id][kind];
			print_total(out, routines[id].full_names[kind], t);
			add(&all.kept, t.kept);
			add(&all.forwarded, t.forwarded);
		}
	}
	print_total(out, "all", all);
	add(&all.kept, all.forwarded);
	return all.kept;
}

static void print_row(FILE *out, const row *r) {
	const shape *s = &r->shape;
	char size[48], grid[24];
	int length = sprintf(size, "%dx%d", s->m, s->n);
	if (routines[s->routine].terms > 0) sprintf(size + length, "x%d", s->k);
	sprintf(grid, "%dx%d", s->grid_rows, s->grid_cols);
	fprintf(out, "  %-9s %-4s %-20s %-7s %9lld %10.3f  %-*s%s\n", routines[s->routine].full_names[s->kind], s->options, size, grid,
		(long long)r->tally.calls, r->tally.seconds, r->outcome == KEPT ? 0 : 11, path_of(r->outcome), reasons[r->outcome]);
}

static int longest_first(const void *a, const void *b) {
	const tally *x = &((const row *)a)->tally, *y = &((const row *)b)->tally;
	if (x->seconds != y->seconds) return x->seconds < y->seconds ? 1 : -1;
	return (x->calls < y->calls) - (x->calls > y->calls);
}

static void print_rows(FILE *out, tally all) {
	qsort(rows, ROWS, sizeof *rows, longest_first);
	fprintf(out, "  %-9s %-25s %-7s %9s %10s  %-11s%s\n", "routine", "shape", "grid", "calls", "seconds", "path", "why forwarded");
	tally shown = {0};
	for (const row *r = rows; r < rows + ROWS_SHOWN && r->tally.calls > 0; r++) {
		print_row(out, r);
		add(&shown, r->tally);
	}
	if (shown.calls < all.calls)
		fprintf(out, "  %-43s %9lld %10.3f\n", "the other shapes", (long long)(all.calls - shown.calls), all.seconds - shown.seconds);
}

// A program may turn emulation on after its first call, if the engine has not yet started.
static void print_emulation(FILE *out) {
	const char *text = used_engine ? used_engine->emulation() : NULL;
	if (!text && !is_emulation_on) return;
	fprintf(out, "\n  emulation on rank 0: %s\n", text ? text : "nothing emulated: this rank multiplied nothing on a GPU");
}

// The table is written at once, so that other ranks' lines do not cut into it.
__attribute__((destructor)) static void print_report(void) {
	if (!rows || getpid() != reporter) return;
	static char text[1 << 14];
	FILE *out = fmemopen(text, sizeof text, "w");
	Dl_info own;
	if (!out || !dladdr(text, &own)) return;
	pthread_mutex_lock(&lock);
	fprintf(out, "cosma: the calls of rank 0 to %s\n", basename(own.dli_fname));
	tally all = print_totals(out);
	fprintf(out, "\n");
	print_rows(out, all);
	print_emulation(out);
	pthread_mutex_unlock(&lock);
	fclose(out);
	fputs(text, stderr);
}
