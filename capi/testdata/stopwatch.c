// A library that lies between a drop-in and ScaLAPACK, and gives the drop-in a
// clock on which each pzgemm takes just as long as the program says.
#define _GNU_SOURCE
#include "stopwatch.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

struct stopwatch stopwatch;
static int64_t microseconds;

static int is_in_drop_in(void *code) {
	Dl_info library;
	if (!dladdr(code, &library)) return 0;
	return strstr(library.dli_fname, "libgocosma_pblas.so") || strstr(library.dli_fname, "libcosma_pxgemm.so");
}

// A drop-in reads the clock before a call and after it.
int clock_gettime(clockid_t clock, struct timespec *now) {
	static int (*_Atomic real)(clockid_t, struct timespec *);
	if (!real) real = dlsym(RTLD_NEXT, "clock_gettime");
	if (!is_in_drop_in(__builtin_return_address(0))) return real(clock, now);
	microseconds += stopwatch.engine_microseconds;
	*now = (struct timespec){.tv_sec = microseconds / 1000000, .tv_nsec = microseconds % 1000000 * 1000};
	return 0;
}

int MPI_Allreduce(const void *own, void *all, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
	stopwatch.reductions += is_in_drop_in(__builtin_return_address(0));
	return PMPI_Allreduce(own, all, count, type, op, comm);
}

#define ARGUMENTS(T) T a1, T a2, T a3, T a4, T a5, T a6, T a7, T a8, T a9, T a10, T a11, T a12, T a13, T a14, T a15, T a16, T a17, T a18, T a19

void pzgemm_(ARGUMENTS(void *)) {
	void (*stock)(ARGUMENTS(void *)) = dlsym(RTLD_NEXT, "pzgemm_");
	stock(ARGUMENTS());
	stopwatch.forwarded++;
	microseconds += stopwatch.stock_microseconds - stopwatch.engine_microseconds;
}
