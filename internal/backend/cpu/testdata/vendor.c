// A mock of the BLAS that a macro names: NVPL, ARMPL, AOCL, BLIS or FLEXIBLAS.
// With none it is LibSci, and with SEQUENTIAL it has no threads. It has that
// library's version and thread functions, and computes nothing: its dgemm
// stores in C the number of threads that would have run.
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { hosts_count = 77 };

// The counts: OpenMP's, and the library's own for the thread and the process.
static _Thread_local int openmp = hosts_count, local;
static int global = hosts_count;

// untouched tells whether all counts are as the host left them.
int untouched(void) { return openmp == hosts_count && local == 0 && global == hosts_count; }

#if !defined SEQUENTIAL && !defined NVPL && !defined BLIS && !defined FLEXIBLAS
void omp_set_num_threads(int n) { openmp = n; }
int omp_get_max_threads(void) { return openmp; }
#endif

#if defined SEQUENTIAL
static int threads(void) { return 1; }
#elif defined NVPL || defined BLIS || defined FLEXIBLAS
static int threads(void) { return local ? local : global; }
#else
static int threads(void) { return local ? local : omp_get_max_threads(); }
#endif

#ifdef NVPL
int nvpl_blas_get_version(void) { return 401; }
int nvpl_blas_get_max_threads(void) { return threads(); }
int nvpl_blas_set_num_threads_local(int n) {
	int old = local;
	local = n;
	return old;
}
#endif

#ifdef ARMPL
void armplversion(int *major, int *minor, int *patch, const char **tag) {
	*major = 24;
	*minor = 10;
	*patch = 1;
	*tag = "mock";
}
#endif

#if defined AOCL || defined BLIS
int64_t bli_info_get_enable_threading(void) { return 1; }
int64_t bli_thread_get_num_threads(void) { return threads(); }
#endif

#ifdef AOCL
char *bli_info_get_version_str(void) { return "AOCL-BLAS 5.1.0 Build 20250505"; }
int64_t bli_info_get_enable_openmp(void) { return 1; }
// No value gives the thread back to OpenMP.
void bli_thread_set_num_threads(int64_t n) { local = n > 0 ? n : 1; }
#endif

#ifdef BLIS
char *bli_info_get_version_str(void) { return "2.0"; }
int64_t bli_info_get_enable_tls(void) { return 1; }
void bli_thread_set_num_threads(int64_t n) { local = n == global ? 0 : n; }
#endif

// back_end is the library in FLEXIBLAS, if that variable holds a path.
static void *back_end;

#ifdef FLEXIBLAS
__attribute__((constructor)) static void load(void) { back_end = dlopen(getenv("FLEXIBLAS"), RTLD_NOW | RTLD_LOCAL); }

void flexiblas_get_version(int *major, int *minor, int *patch) {
	*major = 3;
	*minor = 4;
	*patch = 5;
}

int flexiblas_current_backend(char *name, size_t size) {
	int length = snprintf(name, size, "%s", getenv("FLEXIBLAS"));
	for (char *c = name; *c; c++)
		if (*c >= 'a' && *c <= 'z') *c += 'A' - 'a';
	return length;
}

void flexiblas_set_num_threads(int n) { global = n; }
int flexiblas_get_num_threads(void) { return global; }

// It answers to other libraries' names too.
void bli_thread_set_num_threads(int n) { global = n; }
int bli_thread_get_num_threads(void) { return global; }
#endif

typedef void gemm(char *, char *, int *, int *, int *, double *, double *, int *, double *, int *, double *, double *, int *);

void dgemm_(char *opa, char *opb, int *m, int *n, int *k, double *alpha, double *a, int *lda,
            double *b, int *ldb, double *beta, double *c, int *ldc) {
	if (back_end) {
		((gemm *)dlsym(back_end, "dgemm_"))(opa, opb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
		return;
	}
	usleep(1000); // lets calls overlap
	*c = threads();
}

void sgemm_(void) {}
void cgemm_(void) {}
void zgemm_(void) {}
