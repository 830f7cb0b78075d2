// A mock of cuBLAS, version MAJOR, for the mock driver. Like the real ones, it
// needs a driver of its own major version, and version 13 a card of compute
// capability 7.5. Variables lower its precision, except in pedantic mode.
#include <complex.h>
#include <stdlib.h>

enum { NOT_INITIALIZED = 1, INVALID_VALUE = 7, ARCH_MISMATCH = 8, NOT_SUPPORTED = 15, PEDANTIC_MATH = 2 };
enum { NO_TRANSPOSE, TRANSPOSE, CONJUGATE_TRANSPOSE };
enum { LEFT = 0, LOWER = 0, UNIT = 1 };

int cuDriverGetVersion(int *version), mock_card(void);

typedef struct { int math_mode; } handle;

int cublasCreate_v2(handle **h) {
	int driver;
	cuDriverGetVersion(&driver);
	if (driver / 1000 < MAJOR) return NOT_INITIALIZED;
	*h = calloc(1, sizeof **h);
	return 0;
}

int cublasDestroy_v2(handle *h) { free(h); return 0; }
int cublasSetStream_v2(void) { return 0; }
int cublasSetMathMode(handle *h, int mode) { h->math_mode = mode; return 0; }
int cublasGetProperty(int part, int *value) { *value = part == 0 ? MAJOR : 0; return 0; }

// No product that the mock has room for is worth emulating.
int cublasGemmStridedBatchedEx(void) { return NOT_SUPPORTED; }

static int is_on(const char *variable) { return getenv(variable) && atoi(getenv(variable)) != 0; }

// Drops the bits of x below 2^-10.
static double complex coarsen(double complex x) { return CMPLX((long)(creal(x) * 1024), (long)(cimag(x) * 1024)) / 1024; }

#define ELEMENT(x, op, ld, i, j) (op == NO_TRANSPOSE ? x[i + (size_t)j * ld] : op == TRANSPOSE ? x[j + (size_t)i * ld] : conj(x[j + (size_t)i * ld]))

#define GEAM(letter, T) \
	int cublas##letter##geam(handle *h, int op_a, int op_b, int m, int n, T *alpha, T *a, int lda, T *beta, T *b, int ldb, T *c, int ldc) { \
		if (lda < (op_a == NO_TRANSPOSE ? m : n) || ldb < (op_b == NO_TRANSPOSE ? m : n) || ldc < m) return INVALID_VALUE; \
		for (int j = 0; j < n; j++) \
			for (int i = 0; i < m; i++) \
				c[i + (size_t)j * ldc] = (*alpha == 0 ? 0 : *alpha * ELEMENT(a, op_a, lda, i, j)) + (*beta == 0 ? 0 : *beta * ELEMENT(b, op_b, ldb, i, j)); \
		return 0; \
	}

// Both routines work in place, on each column of B from the left, or each row from the right.
// A solve starts at the end that depends on nothing else, and a product at the other.
#define TRIANGULAR(letter, T) \
	static int triangular##letter(int solves, int side, int fill, int op, int diagonal, int m, int n, T *alpha, T *a, int lda, T *b, int ldb) { \
		int order = side == LEFT ? m : n, vectors = side == LEFT ? n : m; \
		if (lda < order || ldb < m) return INVALID_VALUE; \
		size_t along = side == LEFT ? 1 : ldb, between = side == LEFT ? ldb : 1; \
		int needs_earlier = ((fill == LOWER) == (op == NO_TRANSPOSE)) == (side == LEFT); \
		for (T *x = b; x < b + vectors * between; x += between) \
			for (int step = 0; step < order; step++) { \
				int i = needs_earlier == solves ? step : order - 1 - step; \
				double complex sum = 0, pivot = diagonal == UNIT ? 1 : ELEMENT(a, op, lda, i, i); \
				for (int l = needs_earlier ? 0 : i + 1; l < (needs_earlier ? i : order); l++) \
					sum += (side == LEFT ? ELEMENT(a, op, lda, i, l) : ELEMENT(a, op, lda, l, i)) * x[l * along]; \
				x[i * along] = solves ? (*alpha * x[i * along] - sum) / pivot : *alpha * (pivot * x[i * along] + sum); \
			} \
		return 0; \
	} \
	int cublas##letter##trsm_v2(handle *h, int side, int fill, int op, int diagonal, int m, int n, T *alpha, T *a, int lda, T *b, int ldb) { \
		return triangular##letter(1, side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb); \
	} \
	int cublas##letter##trmm_v2(handle *h, int side, int fill, int op, int diagonal, int m, int n, T *alpha, T *a, int lda, T *b, int ldb, T *c, int ldc) { \
		if (c != b || ldc != ldb) return INVALID_VALUE; \
		return triangular##letter(0, side, fill, op, diagonal, m, n, alpha, a, lda, b, ldb); \
	}

#define ROUTINES(letter, T, is_lowered) \
	GEAM(letter, T) \
	TRIANGULAR(letter, T) \
	int cublas##letter##gemm_v2(handle *h, int op_a, int op_b, int m, int n, int k, T *alpha, T *a, int lda, T *b, int ldb, T *beta, T *c, int ldc) { \
		if (MAJOR >= 13 && mock_card() < 75) return ARCH_MISMATCH; \
		int is_coarse = h->math_mode != PEDANTIC_MATH && (is_lowered); \
		for (int j = 0; j < n; j++) \
			for (int i = 0; i < m; i++) { \
				double complex sum = 0; \
				for (int l = 0; l < k; l++) sum += ELEMENT(a, op_a, lda, i, l) * ELEMENT(b, op_b, ldb, l, j); \
				T *result = &c[i + (size_t)j * ldc]; \
				*result = *alpha * (is_coarse ? coarsen(sum) : sum) + (*beta == 0 ? 0 : *beta * *result); \
			} \
		return 0; \
	}

#define SINGLE_IS_LOWERED is_on("NVIDIA_TF32_OVERRIDE") || is_on("CUBLAS_EMULATE_SINGLE_PRECISION")
#define DOUBLE_IS_LOWERED is_on("CUBLAS_EMULATE_DOUBLE_PRECISION")
ROUTINES(S, float, SINGLE_IS_LOWERED)
ROUTINES(D, double, DOUBLE_IS_LOWERED)
ROUTINES(C, float complex, SINGLE_IS_LOWERED)
ROUTINES(Z, double complex, DOUBLE_IS_LOWERED)
