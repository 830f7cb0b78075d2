// Which calls a drop-in keeps: by its variables, or else by the rule.
#ifndef COSMA_CHOICE_H
#define COSMA_CHOICE_H

#include "call.h"
#include "rule.h"

// What makes two calls alike. It has no padding, and so is compared as bytes.
typedef struct {
	int routine, kind, m, n, k;
	int grid_rows, grid_cols;
	int block_rows, block_cols; // of the result, where all ranks know them
	char options[8];
} shape;

typedef struct {
	verdict verdict;
	history *history; // in which to record the call, or NULL
	int is_asked_for; // the user has set a threshold
} choice;

#pragma GCC visibility push(hidden)

shape shape_of(const pblas_call *call);
uint32_t hash_of(const shape *s);

// Reads the variables. It comes before any choice.
void read_choices(void);
// All ranks of a grid choose alike. It is collective if a review is due.
choice choose(const pblas_call *call);

#pragma GCC visibility pop

#endif
