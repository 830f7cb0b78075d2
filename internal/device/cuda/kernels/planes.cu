// The kernels of the 3M method, between a complex matrix and three packed real
// planes. A thread handles one element, and a block a piece of one column.
#include "complex.cuh"

// One element of the matrix, and its place in each plane.
template <typename Real> struct Places {
    Complex<Real> *element;
    Real *first, *second, *third;
};

__device__ static int64_t row() { return int64_t(blockIdx.x) * blockDim.x + threadIdx.x; }

template <typename Real> __device__ Places<Real> places(const planes_arguments &a) {
    int64_t column = blockIdx.y;
    int64_t plane = a.rows * a.cols;
    Real *first = (Real *)a.planes + row() + column * a.rows;
    return {(Complex<Real> *)a.matrix + row() + column * a.stride, first, first + plane, first + 2 * plane};
}

// The planes get the real part, the imaginary part and their sum.
template <typename Real> __device__ void split(const planes_arguments &a) {
    if (row() >= a.rows) return;
    Places<Real> at = places<Real>(a);
    Complex<Real> z = *at.element;
    if (a.conjugates) z.im = -z.im;
    *at.first = z.re;
    *at.second = z.im;
    *at.third = z.re + z.im;
}

// With planes P, Q and R, the matrix gets alpha*(P-Q + i(R-P-Q)) + beta*matrix.
template <typename Real> __device__ void merge(const planes_arguments &a) {
    if (row() >= a.rows) return;
    Places<Real> at = places<Real>(a);
    Real p = *at.first;
    Real q = *at.second;
    Real r = *at.third;
    Complex<Real> result = narrow<Real>(a.alpha) * Complex<Real>{p - q, r - p - q};
    Complex<Real> beta = narrow<Real>(a.beta);
    if (!equals(beta, 0)) result = result + beta * *at.element;
    *at.element = result;
}

extern "C" __global__ void split_c(planes_arguments a) { split<float>(a); }
extern "C" __global__ void split_z(planes_arguments a) { split<double>(a); }
extern "C" __global__ void merge_c(planes_arguments a) { merge<float>(a); }
extern "C" __global__ void merge_z(planes_arguments a) { merge<double>(a); }
