#include "rule.h"

// The seconds that the engine's first call on a shape costs beyond a later one.
static const double cold_cpu_start = 0.04, cold_gpu_start = 0.5; // to load it, and make a context
static const double warm_start = 0.02;                           // to plan, and touch fresh workspace

// The shares of ScaLAPACK's time that the engine is expected to save on a wide product.
static const double cpu_saving = 0.25, gpu_saving = 0.9;
// Where a gain is less sure, trying may cost this share of the time spent so far.
static const double stake = 0.05;
// The engine gives a shape back once it has lost this share. Its first few calls are
// uneven, so it is also forgiven a share of what it cost to start.
static const double tolerated_loss = 0.01, forgiven_start = 0.5;

// What ScaLAPACK does in a second on a core, and what any call of the engine takes.
static const double flop_rate = 16e9, copy_rate = 0.5e9, engine_latency = 0.3e-3;
// What it does on the fastest cores. A first call must pay for a start even there.
static const double best_flop_rate = 50e9;

enum {
	WIDE = 128,         // the least dimension from which a gain is likely
	WIDE_AT_ONCE = 256, // and from which it is likely in a first call
	SEVERAL = 4,        // the ranks from which it is, on CPUs: fewer have few messages to save
	PATIENCE = 64,      // the calls before a shape is tried whose gain is not likely
	RETRY = 8,          // a shape that went back is tried again at so many times its calls
	FIRST_RETRY = 2,    // or sooner after a first loss, which may have been a busy moment of the machine
};

// Guesses ScaLAPACK's seconds, on one thread per rank.
static double estimate(workload w) { return w.flops / flop_rate + w.bytes / copy_rate * (w.flops == 0); }

static double least_seconds(workload w) { return w.flops / best_flop_rate; }

static int is_promising(workload w) { return w.least_dimension >= WIDE && !w.may_be_local && estimate(w) >= engine_latency; }

int is_too_small(workload w) {
	double share_of_latency = w.may_be_local ? 2 : 1.0 / 6; // a local sum is much faster than estimated
	return estimate(w) < share_of_latency * engine_latency;
}

int is_large(workload w) { return w.least_dimension >= WIDE_AT_ONCE && gpu_saving * least_seconds(w) >= warm_start; }

history new_history(workload w) {
	if (is_large(w)) return (history){.next_review = 0};
	if (!is_promising(w)) return (history){.next_review = PATIENCE};
	// A review is a reduction, which should be nothing beside the calls before it.
	return (history){.next_review = 1 + (int64_t)(10 * engine_latency / estimate(w))};
}

static double start_cost(evidence e) {
	if (!e.is_cold) return warm_start;
	return e.has_gpu ? cold_gpu_start : cold_cpu_start;
}

// Returns the seconds that the engine would have saved so far, or before any call, on the first.
static double lost_seconds(const history *h, workload w, evidence e) {
	double saving = e.has_gpu ? gpu_saving : cpu_saving;
	if (h->calls == 0) {
		int is_sure = e.has_gpu || w.ranks >= SEVERAL;
		return (is_sure ? saving : stake) * least_seconds(w) / e.threads;
	}
	double staked = stake * h->forwarded;
	if (w.flops == 0 || !is_promising(w)) return staked;
	double saved = saving * (h->forwarded - h->calls * engine_latency);
	return saved > staked ? saved : staked;
}

static void review_forwarded(history *h, workload w, evidence e) {
	h->forwarded += e.recent;
	if (h->calls > h->reviewed) h->per_call = e.recent / (h->calls - h->reviewed);
	double lost = lost_seconds(h, w, e);
	double cost = start_cost(e);
	if (lost >= cost) {
		h->verdict = KEPT;
		h->kept_from = h->calls;
		h->excess = 0;
		h->forgiven = forgiven_start * cost;
		h->next_review = h->calls + 2;
		return;
	}
	// Look again when it should have paid, but at the latest after as many calls again.
	double growth = 2 * lost > cost ? cost / lost : 2;
	if (growth < 1.125) growth = 1.125;
	h->next_review = (int64_t)(growth * h->calls) + 1;
}

// Starts a time of forwarding.
static void give_back(history *h, verdict why) {
	int is_first_loss = why == WAS_SLOWER && !h->has_lost;
	h->has_lost = 1;
	h->verdict = why;
	h->next_review = (is_first_loss ? FIRST_RETRY : RETRY) * h->calls;
}

static void review_kept(history *h, evidence e) {
	int64_t timed = h->calls - h->reviewed;
	if (h->reviewed == h->kept_from) timed--; // see record
	h->excess += e.recent - timed * h->per_call;
	h->next_review = h->calls + (h->calls - h->kept_from) / 2;
	int is_comparable = h->per_call > 0;
	if (is_comparable && h->excess > h->forgiven + tolerated_loss * h->calls * h->per_call) give_back(h, WAS_SLOWER);
}

void review(history *h, workload w, evidence agreed) {
	if (h->verdict == KEPT) review_kept(h, agreed);
	else review_forwarded(h, w, agreed);
	h->reviewed = h->calls;
	h->recent = 0;
}

void record(history *h, verdict outcome, double seconds) {
	int was_kept = h->verdict == KEPT;
	int was_start = was_kept && h->calls == h->kept_from; // which says nothing of later calls
	h->calls++;
	if (!was_start) h->recent += seconds;
	if (!was_kept || outcome == KEPT) return;
	give_back(h, outcome);
	h->reviewed = h->calls;
	h->recent = 0;
}
