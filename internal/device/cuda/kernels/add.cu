// The sums that cuBLAS's geam cannot do: on one triangle, or with a conjugate that
// is not transposed. A thread handles one row of every few columns.
#include "complex.cuh"

// What has a factor of 0 is not read. Without a transpose, src may be dst.
template <typename T> __device__ void add(const add_arguments &a, T alpha, T beta) {
    int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= a.rows) return;
    int64_t step = int64_t(gridDim.y) * blockDim.y;
#pragma unroll 1
    for (int64_t j = int64_t(blockIdx.y) * blockDim.y + threadIdx.y; j < a.cols; j += step) {
        if (j - i < a.lowest || j - i > a.highest) continue;
        T *dst = (T *)a.dst + i + j * a.dst_stride;
        T sum{};
        if (!equals(alpha, 0)) {
            T x = ((const T *)a.src)[i * a.src_down + j * a.src_across];
            sum = scaled(alpha, a.conjugates ? conjugate(x) : x);
        }
        if (!equals(beta, 0)) sum = sum + scaled(beta, *dst);
        *dst = sum;
    }
}

extern "C" __global__ void add_s(add_arguments a) { add<float>(a, a.alpha.re, a.beta.re); }
extern "C" __global__ void add_d(add_arguments a) { add<double>(a, a.alpha.re, a.beta.re); }
extern "C" __global__ void add_c(add_arguments a) { add(a, narrow<float>(a.alpha), narrow<float>(a.beta)); }
extern "C" __global__ void add_z(add_arguments a) { add(a, narrow<double>(a.alpha), narrow<double>(a.beta)); }
