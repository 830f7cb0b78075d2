#include "log.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char *setting(const char *name, char value[SETTING_SIZE]) {
	static const char padding[] = " \t\r\n\"'";
	const char *raw = getenv(name);
	snprintf(value, SETTING_SIZE, "%s", raw ? raw + strspn(raw, padding) : "");
	for (size_t n = strlen(value); n > 0 && strchr(padding, value[n - 1]); n--) value[n - 1] = 0;
	return value;
}

// The words end with NULL.
static int is_set_to(const char *name, const char *const words[]) {
	char value[SETTING_SIZE];
	setting(name, value);
	for (; *words; words++)
		if (strcasecmp(value, *words) == 0) return 1;
	return 0;
}

int is_switched_on(const char *name) { return is_set_to(name, (const char *[]){"1", "on", "true", "yes", NULL}); }

void await_reader(void) {
	struct stat file;
	if (fstat(STDERR_FILENO, &file) != 0 || !S_ISFIFO(file.st_mode)) return;
	for (int ms = 0, unread; ms < 1000 && ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread > 0; ms++) usleep(1000);
}

static void complain(const char *routine, const char *cause) {
	fprintf(stderr, "cosma: %s: %s\n", routine, cause);
	await_reader();
}

void exit_with(const char *routine, const char *cause) {
	complain(routine, cause);
	exit(1);
}

void abort_call(const pblas_call *call, const char *cause) {
	complain(call->name, cause);
	if (call->grid.rows > 0) Cblacs_abort(call->context, 1);
	exit(1);
}

void explain(const char *routine, const char *obstacle) {
	static const char *_Atomic last;
	if (atomic_exchange(&last, obstacle) != obstacle) fprintf(stderr, "cosma: %s goes to ScaLAPACK: %s\n", routine, obstacle);
}

double seconds_now(void) {
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + 1e-9 * now.tv_nsec;
}

int is_logging(void) {
	static _Atomic int logging = -1;
	if (logging < 0) logging = is_switched_on("COSMA_LOG") || is_set_to("COSMA_LOG", (const char *[]){"2", "info", "debug", NULL});
	return logging;
}

static const char *format_scalar(char text[static 64], cosma_kind kind, const void *x) {
	const float *f = x;
	const double *d = x;
	switch (kind) {
	case COSMA_FLOAT: sprintf(text, "%.9g", f[0]); break;
	case COSMA_DOUBLE: sprintf(text, "%.17g", d[0]); break;
	case COSMA_ZFLOAT: sprintf(text, "%.9g%+.9gi", f[0], f[1]); break;
	default: sprintf(text, "%.17g%+.17gi", d[0], d[1]);
	}
	return text;
}

// The line of a p?gemm ends with the miniapp's flags for the same product.
static void log_gemm(const pblas_call *call, const char *path, double seconds) {
	static const char *const types[] = {"float", "double", "zfloat", "zdouble"};
	const operand *a = &call->a, *b = &call->b, *c = &call->c;
	char alpha[64], beta[64];
	fprintf(stderr,
		"cosma: %s path=%s ms=%.3f a=(%d,%d) b=(%d,%d) c=(%d,%d) replay: -m %d -n %d -k %d --type %s --transpose %c%c"
		" --alpha=%s --beta=%s --block_a %d,%d --block_b %d,%d --block_c %d,%d -p %d,%d\n",
		call->name, path, 1e3 * seconds, a->i, a->j, b->i, b->j, c->i, c->j,
		call->m, call->n, call->k, types[call->kind], call->transa, call->transb,
		format_scalar(alpha, call->kind, call->alpha), format_scalar(beta, call->kind, call->beta),
		a->desc.block_rows, a->desc.block_cols, b->desc.block_rows, b->desc.block_cols,
		c->desc.block_rows, c->desc.block_cols, call->grid.rows, call->grid.cols);
}

void log_call(const pblas_call *call, const char *path, double seconds) {
	if (!is_logging() || !is_first(call->grid)) return;
	if (call->routine == GEMM) {
		log_gemm(call, path, seconds);
		return;
	}
	char options[OPTIONS_SIZE];
	fprintf(stderr, "cosma: %s path=%s ms=%.3f options=%s m=%d n=%d k=%d grid=%dx%d\n",
		call->name, path, 1e3 * seconds, options_of(call, options), call->m, call->n, call->k, call->grid.rows, call->grid.cols);
}
