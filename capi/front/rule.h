// The default rule for which calls to keep. It reads no clock and sends no
// message: it is given the times, and the ranks' agreement on them.
//
// The calls of one shape on one grid have a history. All ranks count them alike,
// and so know without a message when the next review is due. A review is the only
// place where the choice changes, and it uses only what the ranks have agreed on.
#ifndef COSMA_RULE_H
#define COSMA_RULE_H

#include <stdint.h>

// What is done with a call, and why.
typedef enum {
	NOT_YET_PAID, // the state of a new history
	KEPT,
	WAS_SLOWER,
	ENGINE_DECLINED,
	TOO_SMALL,
	ON_PART_OF_GRID,
	BELOW_THRESHOLD,
	NOT_SELECTED,
	UNKNOWN_MPI,
} verdict;

// What a call's global arguments tell of its cost.
typedef struct {
	double flops;        // for each rank; 0 for a copy
	double bytes;        // of the result, for each rank
	int ranks;
	int least_dimension;
	int may_be_local;    // it is a sum without a transpose, which ScaLAPACK may do with no message
} workload;

typedef struct {
	verdict verdict;
	int64_t calls, next_review;
	int64_t reviewed;  // the calls before the last review
	double recent;     // this rank's seconds since then
	// The rest is agreed.
	double forwarded;  // ScaLAPACK's seconds, in all
	double per_call;   // and lately for one call; 0 if it has had none
	int64_t kept_from; // the calls before the engine last took the shape
	double excess;     // the engine's seconds since then, less those that ScaLAPACK would have taken
	double forgiven;   // the excess that is put down to its start
	int has_lost;      // whether the shape has ever gone back
} history;

// What each rank brings to a review. The greatest of each counts.
typedef struct {
	double recent;  // from its history
	double has_gpu; // 1 or 0
	double is_cold; // 1 if the engine has yet to start
	double threads; // of its BLAS
} evidence;

#pragma GCC visibility push(hidden)

// Says whether a call can never gain, and so needs no history.
int is_too_small(workload w);
// Says whether a call may be kept even as the first of its shape.
int is_large(workload w);

history new_history(workload w);
// Sets the verdict on the next calls. It is due when calls has reached next_review.
void review(history *h, workload w, evidence agreed);
// Counts a call. outcome is the verdict, or ENGINE_DECLINED in place of KEPT.
void record(history *h, verdict outcome, double seconds);

#pragma GCC visibility pop

#endif
