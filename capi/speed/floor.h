// The floor of a GPU: cuBLAS's time for a product of matrices that are already on it.
// CUDA is opened at run time, so the build needs none.
#ifndef COSMA_FLOOR_H
#define COSMA_FLOOR_H

#include "problem.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdint.h>

typedef uint64_t device_address;

typedef struct {
	int (*init)(unsigned flags);
	int (*get_device)(int *device, int ordinal);
	int (*retain_context)(void **context, int device);
	int (*set_context)(void *context);
	int (*allocate)(device_address *, size_t bytes);
	int (*release)(device_address);
	int (*copy)(device_address to, const void *from, size_t bytes, void *stream);
	int (*synchronize)(void *stream);
	int (*create)(void **handle);
	int (*destroy)(void *handle);
	int (*gemm)(void *handle, int op_a, int op_b, int m, int n, int k, const double *alpha,
		device_address a, int lda, device_address b, int ldb, const double *beta, device_address c, int ldc);
} cuda_calls;

static void *symbol_of(void *library, const char *name) {
	void *symbol = dlsym(library, name);
	if (!symbol) fail("CUDA has no ", name);
	return symbol;
}

// Prefers the cuBLAS that the engine has loaded.
static void *open_cublas(void) {
	static const char *const names[] = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11"};
	static const int flags[] = {RTLD_NOLOAD, 0};
	for (size_t f = 0; f < sizeof flags / sizeof *flags; f++) {
		for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
			void *library = dlopen(names[i], RTLD_LAZY | flags[f]);
			if (library) return library;
		}
	}
	fail("the floor needs cuBLAS: ", dlerror());
}

static cuda_calls load_cuda(cosma_kind kind) {
	void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
	if (!driver) fail("the mode gpu needs a GPU: ", dlerror());
	void *cublas = open_cublas();
	return (cuda_calls){
		.init = symbol_of(driver, "cuInit"),
		.get_device = symbol_of(driver, "cuDeviceGet"),
		.retain_context = symbol_of(driver, "cuDevicePrimaryCtxRetain"),
		.set_context = symbol_of(driver, "cuCtxSetCurrent"),
		.allocate = symbol_of(driver, "cuMemAlloc_v2"),
		.release = symbol_of(driver, "cuMemFree_v2"),
		.copy = symbol_of(driver, "cuMemcpyAsync"),
		.synchronize = symbol_of(driver, "cuStreamSynchronize"),
		.create = symbol_of(cublas, "cublasCreate_v2"),
		.destroy = symbol_of(cublas, "cublasDestroy_v2"),
		.gemm = symbol_of(cublas, is_complex(kind) ? "cublasZgemm_v2" : "cublasDgemm_v2"),
	};
}

static void must(int status, const char *action) {
	if (status != 0) fail("for the floor, CUDA could not ", action);
}

// Makes the first GPU current, and fails if there is none.
static void use_first_gpu(const cuda_calls *cuda) {
	int device;
	void *context;
	must(cuda->init(0), "start");
	must(cuda->get_device(&device, 0), "find a GPU");
	must(cuda->retain_context(&context, device), "open the GPU");
	must(cuda->set_context(context), "make the GPU current");
}

// Returns an array of deviates on the GPU. Zeros would draw less power, and so run faster.
static device_address normal_array(const cuda_calls *cuda, size_t bytes) {
	const size_t run = (DEVIATES - 2) * sizeof(double); // so that its repeats fall in different rows
	device_address array;
	must(cuda->allocate(&array, bytes), "allocate a matrix");
	for (size_t done = 0; done < bytes; done += run)
		must(cuda->copy(array + done, deviates(), bytes - done < run ? bytes - done : run, NULL), "upload a matrix");
	return array;
}

static int cublas_operation(char letter) { return letter == 'N' ? 0 : letter == 'T' ? 1 : 2; }

// Returns the median time of a product like p's after the first, on one rank.
static double time_cublas(const problem *p, int rounds) {
	static const double one[2] = {1}, zero[2] = {0};
	cuda_calls cuda = load_cuda(p->kind);
	use_first_gpu(&cuda);
	void *handle;
	must(cuda.create(&handle), "start cuBLAS");
	int n = p->n;
	size_t bytes = sizeof(double) * p->c.parts * n * n;
	device_address a = normal_array(&cuda, bytes);
	device_address b = normal_array(&cuda, bytes);
	device_address c;
	must(cuda.allocate(&c, bytes), "allocate a matrix");
	double times[1 + rounds];
	for (int round = 0; round <= rounds; round++) {
		double started = MPI_Wtime();
		must(cuda.gemm(handle, cublas_operation(p->transa), cublas_operation(p->transb), n, n, n, one, a, n, b, n, zero, c, n), "multiply");
		must(cuda.synchronize(NULL), "finish a product");
		times[round] = MPI_Wtime() - started;
	}
	must(cuda.release(a), "free a matrix");
	must(cuda.release(b), "free a matrix");
	must(cuda.release(c), "free a matrix");
	must(cuda.destroy(handle), "close cuBLAS");
	return median(times + 1, rounds);
}

#endif
