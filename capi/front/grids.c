#include "grids.h"
#include "log.h"
#include "mpi_calls.h"

#include <stdlib.h>

// The entries of a layout that are the same on all its processes.
enum { GRID_ROWS, GRID_COLS, FIRST_ROW, FIRST_COL, BLOCK_ROWS, BLOCK_COLS, SOURCE_ROW, SOURCE_COL, ENTRIES };

// What the processes tell each other of one matrix. The greatest of each int
// counts, and a process that does not know one says UNKNOWN.
enum { UNKNOWN = INT_MIN };
typedef struct {
	int has_fault;
	int entries[ENTRIES];
	int negated[ENTRIES]; // which gives the least, to be compared
	int ranks[];          // at each place of its grid; there is room for the call's grid
} notice;

static void write_notice(notice *n, const operand *x, const pblas_call *call) {
	if (!is_member(x->grid)) return;
	const int entries[ENTRIES] = {
		[GRID_ROWS] = x->grid.rows, [GRID_COLS] = x->grid.cols,
		[FIRST_ROW] = x->i, [FIRST_COL] = x->j,
		[BLOCK_ROWS] = x->desc.block_rows, [BLOCK_COLS] = x->desc.block_cols,
		[SOURCE_ROW] = x->desc.source_row, [SOURCE_COL] = x->desc.source_col,
	};
	for (int i = 0; i < ENTRIES; i++) {
		n->entries[i] = entries[i];
		n->negated[i] = -entries[i];
	}
	if (rank_in(x->grid) < ranks_in(call->grid)) n->ranks[rank_in(x->grid)] = rank_in(call->grid);
}

// Returns NULL, or what is wrong.
static const char *read_notice(const notice *n, operand *x, int ranks) {
	static const char outside[] = "the grid of A or B has processes that ICTXT has not";
	const int *entries = n->entries;
	if (n->has_fault != UNKNOWN) return "an argument is illegal on some process";
	if (entries[GRID_ROWS] == UNKNOWN) return "no process has a valid context for A, or none for B";
	for (int i = 0; i < ENTRIES; i++)
		if (entries[i] != -n->negated[i]) return "the processes of A or B differ in its grid, blocks, source or first element";
	x->grid.rows = entries[GRID_ROWS];
	x->grid.cols = entries[GRID_COLS];
	if (ranks_in(x->grid) > ranks) return outside;
	for (int place = 0; place < ranks_in(x->grid); place++)
		if (n->ranks[place] == UNKNOWN) return outside;
	x->ranks = n->ranks;
	x->i = entries[FIRST_ROW];
	x->j = entries[FIRST_COL];
	x->desc.block_rows = x->desc.first_rows = entries[BLOCK_ROWS];
	x->desc.block_cols = x->desc.first_cols = entries[BLOCK_COLS];
	x->desc.source_row = entries[SOURCE_ROW];
	x->desc.source_col = entries[SOURCE_COL];
	return NULL;
}

const char *share_layouts(pblas_call *call, uintptr_t comm, int **memory) {
	if (!knows_mpi()) return "the program's MPI is neither Open MPI nor of MPICH's family";
	int ranks = ranks_in(call->grid);
	int each = sizeof(notice) / sizeof(int) + ranks;
	int both = 2 * each;
	*memory = malloc(2 * both * sizeof(int));
	if (!*memory) abort_call(call, "out of memory");
	int *own = *memory, *agreed = *memory + both;
	for (int i = 0; i < both; i++) own[i] = UNKNOWN;
	notice *of_a = (notice *)own, *of_b = (notice *)(own + each);
	if (first_fault(call).place != 0) {
		of_a->has_fault = 1;
	} else {
		write_notice(of_a, &call->a, call);
		write_notice(of_b, &call->b, call);
	}
	agree_on_ints(comm, ranks, own, agreed, both);
	const char *wrong = read_notice((notice *)agreed, &call->a, ranks);
	return wrong ? wrong : read_notice((notice *)(agreed + each), &call->b, ranks);
}
