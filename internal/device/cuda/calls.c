//go:build cgo

#include "calls.h"

static int enter(scope in) { return in.context ? ((int (*)(word))in.push)(in.context) : 0; }

static int leave(scope in, int status) {
    void *popped;
    if (in.context) ((int (*)(void **))in.pop)(&popped);
    return status;
}

#define WITHIN(in, call) (enter(in) ?: leave(in, call))

result cuda_call(scope in, void *f, int out, word a, word b, word c, word d, word e, word g) {
    result r = {0, 0};
    word x[] = {a, b, c, d, e, g};
    if (out >= 0) x[out] = (word)&r.value;
    r.status = WITHIN(in, ((int (*)(word, word, word, word, word, word))f)(x[0], x[1], x[2], x[3], x[4], x[5]));
    return r;
}

// One end of a CUDA_MEMCPY2D.
typedef struct {
    size_t x, y;
    int memory_type;
    word host, device, array;
    size_t pitch;
} copy_end;

static copy_end end_at(word address, size_t pitch, int on_device) {
    enum { host_memory = 1, device_memory = 2 };
    return (copy_end){0, 0, on_device ? device_memory : host_memory, address, address, 0, pitch};
}

int cuda_copy_2d(scope in, void *f, word dst, size_t dst_pitch, int dst_on_device,
                 word src, size_t src_pitch, int src_on_device, size_t width, size_t height, word stream) {
    struct { copy_end src, dst; size_t width, height; } copy = {
        end_at(src, src_pitch, src_on_device), end_at(dst, dst_pitch, dst_on_device), width, height};
    return WITHIN(in, ((int (*)(void *, word))f)(&copy, stream));
}

// A scalar as cuBLAS reads it. A real one is the first half of a complex one.
typedef union { _Alignas(16) double d[2]; float s[2]; } factor;

static factor factor_of(scalar z, int single) {
    return single ? (factor){.s = {z.re, z.im}} : (factor){.d = {z.re, z.im}};
}

int cuda_gemm(scope in, void *f, int single, word handle, int op_a, int op_b, int m, int n, int k,
              scalar alpha, word a, int lda, word b, int ldb, scalar beta, word c, int ldc) {
    int (*gemm)(word, int, int, int, int, int, factor *, word, int, word, int, factor *, word, int) = f;
    factor x = factor_of(alpha, single), y = factor_of(beta, single);
    return WITHIN(in, gemm(handle, op_a, op_b, m, n, k, &x, a, lda, b, ldb, &y, c, ldc));
}

int cuda_geam(scope in, void *f, int single, word handle, int op, int m, int n,
              scalar alpha, word a, int lda, scalar beta, word c, int ldc) {
    int (*geam)(word, int, int, int, int, factor *, word, int, factor *, word, int, word, int) = f;
    factor x = factor_of(alpha, single), y = factor_of(beta, single);
    return WITHIN(in, geam(handle, op, 0, m, n, &x, a, lda, &y, c, ldc, c, ldc));
}

int cuda_int8_gemm(scope in, void *f, word handle, int8_gemm g) {
    enum { as_it_is = 0, transposed = 1, int8 = 3, int32 = 10, sum_in_int32 = 72, any_algorithm = -1 };
    int (*gemm)(word, int, int, int, int, int, const int32_t *, word, int, int, long long, word, int, int, long long,
                const int32_t *, word, int, int, long long, int, int, int) = f;
    const int32_t one = 1, zero = 0;
    return WITHIN(in, gemm(handle, transposed, as_it_is, g.m, g.n, g.k, &one, g.a, int8, g.k, g.a_stride, g.b, int8, g.k, g.b_stride,
                           &zero, g.c, int32, g.m, (long long)g.m * g.n, g.count, sum_in_int32, any_algorithm));
}

int cuda_triangular(scope in, void *f, int single, int solves, word handle, triangle_flags flags, int m, int n,
                    scalar alpha, word a, int lda, word b, int ldb) {
    factor x = factor_of(alpha, single);
    if (solves) {
        int (*trsm)(word, int, int, int, int, int, int, factor *, word, int, word, int) = f;
        return WITHIN(in, trsm(handle, flags.side, flags.fill, flags.op, flags.diagonal, m, n, &x, a, lda, b, ldb));
    }
    // Unlike BLAS's, this trmm has an array for the result, which may be B.
    int (*trmm)(word, int, int, int, int, int, int, factor *, word, int, word, int, word, int) = f;
    return WITHIN(in, trmm(handle, flags.side, flags.fill, flags.op, flags.diagonal, m, n, &x, a, lda, b, ldb, b, ldb));
}

int cuda_launch(scope in, void *f, word kernel, word stream, grid g, void *arguments) {
    int (*launch)(word, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, word, void **, void **) = f;
    return WITHIN(in, launch(kernel, g.blocks_x, g.blocks_y, 1, g.threads_x, g.threads_y, 1, 0, stream, &arguments, NULL));
}

result cuda_ipc_open(scope in, void *f, const void *handle) {
    typedef struct { char bytes[64]; } ipc_handle;
    enum { lazy_peer_access = 1 };
    result r = {0, 0};
    r.status = WITHIN(in, ((int (*)(word *, ipc_handle, unsigned))f)(&r.value, *(const ipc_handle *)handle, lazy_peer_access));
    return r;
}

result nccl_init(scope in, void *f, int size, const void *id, int rank) {
    typedef struct { char bytes[128]; } unique_id;
    result r = {0, 0};
    r.status = WITHIN(in, ((int (*)(word *, int, unique_id, int))f)(&r.value, size, *(const unique_id *)id, rank));
    return r;
}
