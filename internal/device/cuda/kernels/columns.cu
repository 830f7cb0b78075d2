// The kernels that treat each column of an array on its own. internal/dense has
// their counterparts on the host, and defines the words.
#include "complex.cuh"

struct WideSum {
    double small, medium, large;

    __device__ void add(double x, double y) {
        const double largest_medium = 0x1p960, smallest_medium = 0x1p-960, shrink = 0x1p-600, grow = 0x1p600;
        double size = fabs(x * y);
        if (size > largest_medium) large += (x * shrink) * (y * shrink);
        else if (size < smallest_medium && x != 0 && y != 0) small += (x * grow) * (y * grow);
        else medium += x * y;
    }

    __device__ void merge(const WideSum &other) {
        small += other.small;
        medium += other.medium;
        large += other.large;
    }
};

// Unlike fmax, it keeps a NaN.
__device__ static double larger(double x, double y) { return x > y || isnan(x) ? x : y; }

struct Total {
    WideSum re, im;
    double largest;

    __device__ void merge(const Total &other) {
        re.merge(other.re);
        im.merge(other.im);
        largest = larger(largest, other.largest);
    }
};

__device__ static double widen(float x) { return x; }
__device__ static double widen(double x) { return x; }
template <typename Real> __device__ Complex<double> widen(Complex<Real> z) { return {z.re, z.im}; }

template <typename T> __device__ auto element(const columns &c, int64_t i, int64_t j) {
    T x = ((const T *)c.array)[i * c.down + j * c.across];
    return widen(c.conjugates ? conjugate(x) : x);
}

__device__ static double magnitude(double x) { return fabs(x); }
__device__ static double magnitude(Complex<double> z) { return isnan(z.re) || isnan(z.im) ? z.re + z.im : hypot(z.re, z.im); }

// These add the real and the imaginary part of conj(a)*b.
__device__ static void add_real(WideSum &sum, double a, double b) { sum.add(a, b); }
__device__ static void add_imaginary(WideSum &, double, double) {}

__device__ static void add_real(WideSum &sum, Complex<double> a, Complex<double> b) {
    sum.add(a.re, b.re);
    sum.add(a.im, b.im);
}

__device__ static void add_imaginary(WideSum &sum, Complex<double> a, Complex<double> b) {
    sum.add(a.re, b.im);
    sum.add(-a.im, b.re);
}

// Returns the total of every step-th element of column j, from the first on.
template <typename T> __device__ Total total_of(const totals_arguments &t, int64_t j, int64_t first, int64_t step) {
    Total total{};
#pragma unroll 1
    for (int64_t i = first; i < t.a.rows; i += step) {
        auto a = element<T>(t.a, i, j);
        if (t.quantity == quantity_largest) {
            total.largest = larger(total.largest, magnitude(a));
        } else if (t.quantity == quantity_magnitudes) {
            total.re.medium += magnitude(a);
        } else if (t.quantity == quantity_squares) {
            add_real(total.re, a, a);
        } else {
            auto b = element<T>(t.b, i, j);
            add_real(total.re, a, b);
            add_imaginary(total.im, a, b);
        }
    }
    return total;
}

// A block takes one share of a few columns. The lanes of a column take its elements
// in turn, and then merge their totals in a fixed order.
template <typename T> __device__ void totals(const totals_arguments &t) {
    __shared__ Total all[totals_threads];
    int lane = t.is_transposed ? threadIdx.y : threadIdx.x;
    int lanes = t.is_transposed ? blockDim.y : blockDim.x;
    int column = t.is_transposed ? threadIdx.x : threadIdx.y;
    int64_t j = int64_t(blockIdx.x) * (totals_threads / lanes) + column;
    int64_t share = blockIdx.y;
    int64_t shares = gridDim.y;

    Total *of_column = all + column * lanes;
    of_column[lane] = j < t.a.cols ? total_of<T>(t, j, share * lanes + lane, shares * lanes) : Total{};
    for (int half = lanes / 2; half > 0; half /= 2) {
        __syncthreads();
        if (lane < half) of_column[lane].merge(of_column[lane + half]);
    }
    if (lane == 0 && j < t.a.cols) ((Total *)t.totals)[j * shares + share] = of_column[0];
}

// A thread handles one row of every few columns.
template <typename T> __device__ void scale(const scale_arguments &a) {
    int64_t i = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= a.rows) return;
    int64_t step = int64_t(gridDim.y) * blockDim.y;
#pragma unroll 1
    for (int64_t j = int64_t(blockIdx.y) * blockDim.y + threadIdx.y; j < a.cols; j += step) {
        T factor = ((const T *)a.factors)[i * a.factors_down + j * a.factors_across];
        T *x = (T *)a.array + i + j * a.stride;
        *x = equals(factor, 0) ? T{} : scaled(factor, *x);
    }
}

extern "C" __global__ void totals_s(totals_arguments t) { totals<float>(t); }
extern "C" __global__ void totals_d(totals_arguments t) { totals<double>(t); }
extern "C" __global__ void totals_c(totals_arguments t) { totals<Complex<float>>(t); }
extern "C" __global__ void totals_z(totals_arguments t) { totals<Complex<double>>(t); }
extern "C" __global__ void scale_s(scale_arguments a) { scale<float>(a); }
extern "C" __global__ void scale_d(scale_arguments a) { scale<double>(a); }
extern "C" __global__ void scale_c(scale_arguments a) { scale<Complex<float>>(a); }
extern "C" __global__ void scale_z(scale_arguments a) { scale<Complex<double>>(a); }
