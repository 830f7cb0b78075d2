// A stand-in for the CUDA driver and cuBLAS that computes on the host. Where
// the real headers are on the include path, they check its signatures.
#include <complex.h>
#include <stdlib.h>
#include <string.h>

#if __has_include(<cublasXt.h>)
#include <cuda.h>
#include <cublasXt.h>
#else
typedef int CUresult, CUdevice, CUpointer_attribute, cublasStatus_t, cublasOperation_t;
typedef void *CUcontext, *CUstream, *cublasHandle_t, *cublasXtHandle_t;
typedef unsigned long long CUdeviceptr;
typedef float complex cuComplex;
typedef double complex cuDoubleComplex;
enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };
enum { CU_STREAM_NON_BLOCKING = 1, CU_POINTER_ATTRIBUTE_MEMORY_TYPE = 2 };
#endif

static char context, handle, xt;
static __thread void *current;
static void *pinned[16];
static int selected, block;

// Device addresses have a bit set that makes them invalid on the host.
static const CUdeviceptr on_device = 1ULL << 62;
static void *host(CUdeviceptr a) { return (void *)(a ^ on_device); }

static int find_pinned(const void *p) {
	for (int i = 0; i < 16; i++)
		if (pinned[i] == p) return i;
	return -1;
}

#define NEED(condition) if (current != &context || !(condition)) return 1

CUresult cuInit(unsigned flags) { return flags; }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { *device = 7; return ordinal; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *c, CUdevice device) { *c = (void *)&context; return device != 7; }
CUresult cuCtxSetCurrent(CUcontext c) { current = c; return 0; }
CUresult cuCtxSynchronize(void) { NEED(1); return 0; }
CUresult cuMemAlloc_v2(CUdeviceptr *a, size_t n) { NEED(n); *a = (CUdeviceptr)calloc(n, 1) | on_device; return 0; }
CUresult cuMemFree_v2(CUdeviceptr a) { NEED(a); free(host(a)); return 0; }
CUresult cuMemHostRegister_v2(void *p, size_t n, unsigned flags) { NEED(find_pinned(p) < 0); pinned[find_pinned(0)] = p; return 0; }
CUresult cuMemHostUnregister(void *p) { NEED(find_pinned(p) >= 0); pinned[find_pinned(p)] = 0; return 0; }
CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t n) { NEED(find_pinned(from) >= 0); memcpy(host(to), from, n); return 0; }
CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t n) { NEED(find_pinned(to) >= 0); memcpy(to, host(from), n); return 0; }
CUresult cuStreamCreate(CUstream *s, unsigned flags) { NEED(flags == CU_STREAM_NON_BLOCKING); *s = (void *)s; return 0; }
CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t n, CUstream s) { NEED(s); return cuMemcpyHtoD_v2(to, from, n); }
CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t n, CUstream s) { NEED(s); return cuMemcpyDtoH_v2(to, from, n); }

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr p) {
	NEED(attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE && find_pinned((void *)p) >= 0);
	*(unsigned *)value = 1;
	return 0;
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *h) { NEED(1); *h = (void *)&handle; return 0; }
cublasStatus_t cublasXtCreate(cublasXtHandle_t *h) { NEED(1); *h = (void *)&xt; return 0; }
cublasStatus_t cublasXtDestroy(cublasXtHandle_t h) { NEED((void *)h == &xt); selected = block = 0; return 0; }
cublasStatus_t cublasXtDeviceSelect(cublasXtHandle_t h, int count, int ids[]) { NEED(count == 1 && ids[0] == 0 && !selected++); return 0; }
cublasStatus_t cublasXtSetBlockDim(cublasXtHandle_t h, int n) { NEED(selected); block = n; return 0; }

#define AT(T, x, op, ld, i, j) (op == CUBLAS_OP_N ? ((T *)x)[i + j * ld] : \
	op == CUBLAS_OP_T ? ((T *)x)[j + i * ld] : conj(((T *)x)[j + i * ld]))

#define GEMMS(letter, Theirs, T) \
	cublasStatus_t cublasXt##letter##gemm(cublasXtHandle_t h, cublasOperation_t op_a, cublasOperation_t op_b, \
			size_t m, size_t n, size_t k, const Theirs *alpha, const Theirs *a, size_t lda, \
			const Theirs *b, size_t ldb, const Theirs *beta, Theirs *c, size_t ldc) { \
		NEED((void *)h == &handle || ((void *)h == &xt && block >= 2048 && find_pinned(a) >= 0)); \
		for (size_t j = 0; j < n; j++) \
			for (size_t i = 0; i < m; i++) { \
				double complex sum = 0; \
				for (size_t l = 0; l < k; l++) sum += AT(T, a, op_a, lda, i, l) * AT(T, b, op_b, ldb, l, j); \
				T *out = (T *)c + i + j * ldc; \
				*out = *(T *)alpha * sum + *(T *)beta * *out; \
			} \
		return 0; \
	} \
	cublasStatus_t cublas##letter##gemm_v2(cublasHandle_t h, cublasOperation_t op_a, cublasOperation_t op_b, \
			int m, int n, int k, const Theirs *alpha, const Theirs *a, int lda, \
			const Theirs *b, int ldb, const Theirs *beta, Theirs *c, int ldc) { \
		return cublasXt##letter##gemm((void *)h, op_a, op_b, m, n, k, alpha, host((CUdeviceptr)a), lda, \
			host((CUdeviceptr)b), ldb, beta, host((CUdeviceptr)c), ldc); \
	}

GEMMS(S, float, float)
GEMMS(D, double, double)
GEMMS(C, cuComplex, float complex)
GEMMS(Z, cuDoubleComplex, double complex)
