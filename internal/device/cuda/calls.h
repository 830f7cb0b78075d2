// Calls into CUDA's libraries through addresses that Go has looked up.
#include <stddef.h>
#include <stdint.h>

#include "arguments.h"

typedef uintptr_t word;

// The current context belongs to an OS thread, and goroutines move between
// threads. So every call makes its context current, and then restores the one
// that the host program had. With a context of 0 it does neither. A context
// is a word, because Go's runtime would object to a handle that is no address.
typedef struct { word context; void *push, *pop; } scope;

// What a function returned, and what it wrote through its output argument.
typedef struct { int status; word value; } result;

// Calls a function of up to six integers or addresses. If out is not negative,
// the argument at that place is replaced by the address of the result's value.
result cuda_call(scope in, void *f, int out, word a, word b, word c, word d, word e, word g);

int cuda_copy_2d(scope in, void *f, word dst, size_t dst_pitch, int dst_on_device,
                 word src, size_t src_pitch, int src_on_device, size_t width, size_t height, word stream);
int cuda_gemm(scope in, void *f, int single, word handle, int op_a, int op_b, int m, int n, int k,
              scalar alpha, word a, int lda, word b, int ldb, scalar beta, word c, int ldc);
int cuda_geam(scope in, void *f, int single, word handle, int op, int m, int n,
              scalar alpha, word a, int lda, scalar beta, word c, int ldc);

// C = Aᵀ·B for count matrices: A is k×m and B k×n, of int8_t, and C is m×n, of int32_t.
// None has gaps between its columns, and C has none between its matrices.
typedef struct {
    int m, n, k, count;
    word a, b, c;
    long long a_stride, b_stride; // between matrices
} int8_gemm;

int cuda_int8_gemm(scope in, void *f, word handle, int8_gemm g);

// The flags of trmm and trsm, as cuBLAS numbers them.
typedef struct { int side, fill, op, diagonal; } triangle_flags;

int cuda_triangular(scope in, void *f, int single, int solves, word handle, triangle_flags flags, int m, int n,
                    scalar alpha, word a, int lda, word b, int ldb);

// The blocks of a launch, and the threads of each.
typedef struct { unsigned blocks_x, blocks_y, threads_x, threads_y; } grid;

// Launches a kernel whose one parameter is a struct of arguments.h.
int cuda_launch(scope in, void *f, word kernel, word stream, grid g, void *arguments);

result cuda_ipc_open(scope in, void *f, const void *handle);
result nccl_init(scope in, void *f, int size, const void *id, int rank);
