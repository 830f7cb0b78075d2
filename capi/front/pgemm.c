#include "pgemm.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char *pgemm_name(cosma_kind kind) {
	static const char *const names[] = {"PSGEMM", "PDGEMM", "PCGEMM", "PZGEMM"};
	return names[kind];
}

const char pgemm_wide_integers[] = "this ScaLAPACK has 64-bit integers (ILP64), which the engine does not take: link its LP64 build";

typedef void wide_gridinfo(int64_t context, int64_t *rows, int64_t *cols, int64_t *row, int64_t *col);

// BLACS answers -1 about a context that does not exist, in as many bits as its integers have.
int pgemm_has_wide_integers(void) {
	wide_gridinfo *gridinfo = (void *)Cblacs_gridinfo;
	int64_t rows = 0, unused;
	gridinfo(-1, &rows, &unused, &unused, &unused);
	return rows == -1;
}

int pgemm_leads_wide_grid(const void *desc) {
	wide_gridinfo *gridinfo = (void *)Cblacs_gridinfo;
	const struct { int64_t dtype, context; } *head = desc;
	int64_t row, col, unused;
	gridinfo(head->context, &unused, &unused, &row, &col);
	return row == 0 && col == 0;
}

// The short form has no entries for the first block, which is then a full one.
static descriptor read_descriptor(const int *d) {
	switch (d[0]) {
	case 1: return (descriptor){d[0], d[1], d[2], d[3], d[4], d[5], d[4], d[5], d[6], d[7], d[8]};
	case 2: return (descriptor){d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7], d[8], d[9], d[10]};
	default: return (descriptor){.dtype = d[0], .context = d[1]};
	}
}

static operand read_operand(const void *data, const int *desc, int i, int j, char op, int rows, int cols) {
	return (operand){data, read_descriptor(desc), i, j, op == 'N' ? rows : cols, op == 'N' ? cols : rows};
}

pgemm_call pgemm_describe(cosma_kind kind, PGEMM_PARAMETERS(void)) {
	char opa = toupper((unsigned char)*transa), opb = toupper((unsigned char)*transb);
	pgemm_call call = {
		.routine = pgemm_name(kind), .kind = kind,
		.transa = opa, .transb = opb, .m = *m, .n = *n, .k = *k, .alpha = alpha, .beta = beta,
		.a = read_operand(a, desca, *ia, *ja, opa, *m, *k),
		.b = read_operand(b, descb, *ib, *jb, opb, *k, *n),
		.c = read_operand(c, descc, *ic, *jc, 'N', *m, *n),
	};
	Cblacs_gridinfo(call.a.desc.context, &call.grid.rows, &call.grid.cols, &call.grid.row, &call.grid.col);
	return call;
}

uintptr_t pgemm_communicator(const pgemm_call *call) {
	enum { SYSTEM_CONTEXT_OF_GRID = 10 };
	static pthread_mutex_t table = PTHREAD_MUTEX_INITIALIZER; // BLACS keeps the answers in one, unguarded
	int system_context;
	pthread_mutex_lock(&table);
	Cblacs_get(call->a.desc.context, SYSTEM_CONTEXT_OF_GRID, &system_context);
	uintptr_t comm = Cblacs2sys_handle(system_context);
	pthread_mutex_unlock(&table);
	return comm;
}

void pgemm_await_reader(void) {
	struct stat file;
	if (fstat(STDERR_FILENO, &file) != 0 || !S_ISFIFO(file.st_mode)) return;
	for (int ms = 0, unread; ms < 1000 && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0; ms++) usleep(1000);
}

static void complain(const char *routine, const char *cause) {
	fprintf(stderr, "cosma: %s: %s\n", routine, cause);
	pgemm_await_reader();
}

void pgemm_exit(const char *routine, const char *cause) {
	complain(routine, cause);
	exit(1);
}

void pgemm_abort(const pgemm_call *call, const char *cause) {
	complain(call->routine, cause);
	if (call->grid.rows > 0) Cblacs_abort(call->a.desc.context, 1);
	exit(1);
}

const char *pgemm_setting(const char *name, char value[SETTING_SIZE]) {
	static const char padding[] = " \t\r\n\"'";
	const char *raw = getenv(name);
	snprintf(value, SETTING_SIZE, "%s", raw ? raw + strspn(raw, padding) : "");
	for (size_t n = strlen(value); n > 0 && strchr(padding, value[n - 1]); n--) value[n - 1] = 0;
	return value;
}

static int is_logging(void) {
	static const char *const on[] = {"1", "2", "on", "true", "yes", "info", "debug"};
	char value[SETTING_SIZE];
	pgemm_setting("COSMA_LOG", value);
	for (size_t i = 0; i < sizeof on / sizeof *on; i++)
		if (strcasecmp(value, on[i]) == 0) return 1;
	return 0;
}

static double seconds(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + 1e-9 * now.tv_nsec;
}

double pgemm_start(void) {
	static _Atomic int logging = -1;
	if (logging < 0) logging = is_logging();
	return logging ? seconds() : 0;
}

static const char *format_scalar(char text[static 64], cosma_kind kind, const void *x) {
	const float *f = x;
	const double *d = x;
	switch (kind) {
	case COSMA_FLOAT: sprintf(text, "%.9g", f[0]); break;
	case COSMA_DOUBLE: sprintf(text, "%.17g", d[0]); break;
	case COSMA_ZFLOAT: sprintf(text, "%.9g%+.9gi", f[0], f[1]); break;
	case COSMA_ZDOUBLE: sprintf(text, "%.17g%+.17gi", d[0], d[1]); break;
	}
	return text;
}

void pgemm_log(const pgemm_call *call, const char *path, double start) {
	static const char *const types[] = {"float", "double", "zfloat", "zdouble"};
	if (start == 0 || call->grid.row != 0 || call->grid.col != 0) return;
	const operand *a = &call->a, *b = &call->b, *c = &call->c;
	char alpha[64], beta[64];
	fprintf(stderr,
		"cosma: %s path=%s ms=%.3f a=(%d,%d) b=(%d,%d) c=(%d,%d) replay: -m %d -n %d -k %d --type %s --transpose %c%c"
		" --alpha=%s --beta=%s --block_a %d,%d --block_b %d,%d --block_c %d,%d -p %d,%d\n",
		call->routine, path, 1e3 * (seconds() - start), a->i, a->j, b->i, b->j, c->i, c->j,
		call->m, call->n, call->k, types[call->kind], call->transa, call->transb,
		format_scalar(alpha, call->kind, call->alpha), format_scalar(beta, call->kind, call->beta),
		a->desc.block_rows, a->desc.block_cols, b->desc.block_rows, b->desc.block_cols,
		c->desc.block_rows, c->desc.block_cols, call->grid.rows, call->grid.cols);
}
