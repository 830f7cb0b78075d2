// Reading a call's arguments, by the table of routines.
#include "call.h"

#include <ctype.h>
#include <pthread.h>

const char wide_integers[] = "this ScaLAPACK has 64-bit integers (ILP64), which the engine does not take: link its LP64 build";

typedef void wide_gridinfo(int64_t context, int64_t *rows, int64_t *cols, int64_t *row, int64_t *col);

// BLACS answers -1 about a context that does not exist, in as many bits as its integers have.
int has_wide_integers(void) {
	wide_gridinfo *gridinfo = (void *)Cblacs_gridinfo;
	int64_t rows = 0, unused;
	gridinfo(-1, &rows, &unused, &unused, &unused);
	return rows == -1;
}

// The arguments of a matrix, in their order.
enum { ARRAY, FIRST_ROW, FIRST_COL, DESCRIPTOR };

int leads_wide_grid(routine_id id, const argument arguments[]) {
	wide_gridinfo *gridinfo = (void *)Cblacs_gridinfo;
	const argument *a = &arguments[position_of(id, ARG_A) - 1];
	const struct { int64_t dtype, context; } *head = a[DESCRIPTOR];
	int64_t row, col, unused;
	gridinfo(head->context, &unused, &unused, &row, &col);
	return row == 0 && col == 0;
}

static int integer(argument x) { return *(const int *)x; }
static char letter(argument x) { return toupper(*(const unsigned char *)x); }

static process_grid grid_of(int context) {
	process_grid grid;
	Cblacs_gridinfo(context, &grid.rows, &grid.cols, &grid.row, &grid.col);
	return grid;
}

enum { SHORT_FORM = 1, LONG_FORM = 2 };

// The short form has no entries for the first block, which is then a full one.
static descriptor read_descriptor(const int *d, int form) {
	switch (form) {
	case SHORT_FORM: return (descriptor){form, d[1], d[2], d[3], d[4], d[5], d[4], d[5], d[6], d[7], d[8]};
	case LONG_FORM: return (descriptor){form, d[1], d[2], d[3], d[4], d[5], d[6], d[7], d[8], d[9], d[10]};
	default: return (descriptor){.dtype = form, .context = d[1]};
	}
}

static void read_operand(operand *x, routine_id id, const argument matrix[]) {
	const int *desc = matrix[DESCRIPTOR];
	int form = SHORT_FORM; // p?gemr2d knows no other, and does not look
	if (id == GEMR2D) {
		x->grid = grid_of(desc[1]);
		if (!is_member(x->grid)) {
			x->grid.row = x->grid.col = -1;
			return; // the other arguments may be anything
		}
	} else {
		form = desc[0];
	}
	x->data = matrix[ARRAY];
	x->i = integer(matrix[FIRST_ROW]);
	x->j = integer(matrix[FIRST_COL]);
	x->desc = read_descriptor(desc, form);
}

// Sets the size of an operand that is rows×cols after op.
static void set_size(operand *x, char op, int rows, int cols) {
	x->rows = op == 'N' ? rows : cols;
	x->cols = op == 'N' ? cols : rows;
}

// Works out the sizes that are not arguments.
static void derive_sizes(pblas_call *call) {
	switch (call->routine) {
	case GEMM:
		set_size(&call->a, call->transa, call->m, call->k);
		set_size(&call->b, call->transb, call->k, call->n);
		break;
	case SYMM: case HEMM: case TRMM: case TRSM:
		call->k = call->side == 'L' ? call->m : call->n;
		set_size(&call->a, 'N', call->k, call->k);
		set_size(&call->b, 'N', call->m, call->n);
		break;
	case SYRK: case HERK: case SYR2K: case HER2K:
		call->m = call->n;
		set_size(&call->a, call->transa, call->n, call->k);
		set_size(&call->b, call->transa, call->n, call->k);
		break;
	default:
		set_size(&call->a, call->transa, call->m, call->n);
		set_size(&call->b, 'N', call->m, call->n);
	}
	set_size(&call->c, 'N', call->m, call->n);
}

pblas_call describe_call(routine_id id, cosma_kind kind, const argument arguments[]) {
	const routine *r = &routines[id];
	pblas_call call = {.routine = id, .kind = kind, .name = r->full_names[kind], .transa = r->fixed_transpose};
	const argument *next = arguments;
	for (const parameter *p = r->parameters; *p != NO_MORE; p++) {
		switch (*p) {
		case ARG_SIDE: call.side = letter(*next); break;
		case ARG_UPLO: call.uplo = letter(*next); break;
		case ARG_TRANSA: call.transa = letter(*next); break;
		case ARG_TRANSB: call.transb = letter(*next); break;
		case ARG_DIAG: call.diag = letter(*next); break;
		case ARG_M: call.m = integer(*next); break;
		case ARG_N: call.n = integer(*next); break;
		case ARG_K: call.k = integer(*next); break;
		case ARG_ALPHA: call.alpha = *next; break;
		case ARG_BETA: call.beta = *next; break;
		case ARG_A: read_operand(&call.a, id, next); break;
		case ARG_B: read_operand(&call.b, id, next); break;
		case ARG_C: read_operand(&call.c, id, next); break;
		case ARG_CONTEXT: call.context = integer(*next); break;
		case NO_MORE: break;
		}
		next += arguments_of(*p);
	}
	derive_sizes(&call);
	if (id == GEMR2D) {
		call.grid = grid_of(call.context);
		return call;
	}
	call.context = call.a.desc.context;
	call.grid = grid_of(call.context);
	call.a.grid = call.b.grid = call.c.grid = call.grid;
	return call;
}

const operand *result_of(const pblas_call *call) { return position_of(call->routine, ARG_C) ? &call->c : &call->b; }

const char *options_of(const pblas_call *call, char letters[OPTIONS_SIZE]) {
	char transa = routines[call->routine].fixed_transpose ? 0 : call->transa;
	const char all[] = {call->side, call->uplo, transa, call->transb, call->diag};
	int count = 0;
	for (unsigned i = 0; i < sizeof all; i++)
		if (all[i]) letters[count++] = all[i];
	while (count < OPTIONS_SIZE) letters[count++] = 0;
	return letters;
}

uintptr_t communicator_of(const pblas_call *call) {
	enum { SYSTEM_CONTEXT_OF_GRID = 10 };
	static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER; // BLACS keeps the answers in one, unguarded
	int system_context;
	pthread_mutex_lock(&table);
	Cblacs_get(call->context, SYSTEM_CONTEXT_OF_GRID, &system_context);
	uintptr_t comm = Cblacs2sys_handle(system_context);
	pthread_mutex_unlock(&table);
	return comm;
}
