// The second half of an emulated product: from the products of planes to the guard's
// cosines, and to C.
#include "emulation.cuh"

// Turns a product of magnitudes into a cosine, together with the other line's.
__device__ inline double cosine_factor(norms n, double radius) { return 1 / (scale_of(n, radius) * n.two); }

// A block takes one column.
extern "C" __global__ void least_cosines(cosines_arguments arguments) {
    const products_arguments &a = arguments.products;
    int64_t j = blockIdx.x;
    norms column = ((const norms *)a.col_norms)[j];
    double least = 1;
    if (column.one != 0) {
        double factor = cosine_factor(column, arguments.radius);
        for (int64_t i = threadIdx.x; i < a.rows; i += emulation_threads) {
            norms row = ((const norms *)a.row_norms)[i];
            int product = ((const int *)a.products)[i + j * a.stride];
            if (row.one != 0) least = fmin(least, product * cosine_factor(row, arguments.radius) * factor);
        }
    }

    __shared__ double all[emulation_threads];
    all[threadIdx.x] = least;
    for (int half = emulation_threads / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) all[threadIdx.x] = fmin(all[threadIdx.x], all[threadIdx.x + half]);
    }
    if (threadIdx.x == 0) ((double *)arguments.report)[j] = all[0];
}

// An integer in limbs, which may be negative or exceed their base. It is exact.
template <int count> struct Limbs {
    double limbs[count] = {};

    __device__ void add(double factor, const double (&other)[most_limbs]) {
#pragma unroll
        for (int i = 0; i < count; i++) limbs[i] = fma(factor, other[i], limbs[i]);
    }

    // Adds a weight times a residue of x, which is between -1/2 and 3/2 of the modulus.
    __device__ void add_residue(int x, const rebuilding_modulus &m, const double (&weight)[most_limbs]) {
        add(x - __mulhi(x, m.reciprocal) * m.value, weight);
    }

    // Brings each limb but the highest within half the base. Then an integer that is a
    // double is not rounded.
    __device__ void carry() {
#pragma unroll
        for (int i = 0; i < count - 1; i++) {
            double carried = fma(limbs[i], power_of_two(-limb_bits), double_rounder) - double_rounder;
            limbs[i] = fma(carried, -power_of_two(limb_bits), limbs[i]);
            limbs[i + 1] += carried;
        }
    }

    __device__ double rounded() const {
        double x = limbs[count - 1];
#pragma unroll
        for (int i = count - 2; i >= 0; i--) x = fma(x, power_of_two(limb_bits), limbs[i]);
        return x;
    }

    // Returns the integer nearest to 0 that has the same residues.
    __device__ double reduced(const rebuild_arguments &a) {
        add(-rint(rounded() * a.reciprocal_of_product), a.product);
        carry();
        return rounded();
    }
};

// All loads come first, so that they are in flight together.
template <int most> __device__ void load(int (&x)[most], int count, const int *first, int64_t step) {
#pragma unroll
    for (int p = 0; p < most; p++)
        if (p < count) x[p] = first[p * step];
}

template <typename Real> __device__ void store(const rebuild_arguments &a, const int *products, double unit, Real *dst) {
    int x[most_moduli];
    load(x, a.count, products, a.products.stride * a.products.cols);
    Limbs<Precision<Real>::limbs> sum;
#pragma unroll
    for (int p = 0; p < most_moduli; p++)
        if (p < a.count) sum.add_residue(x[p], a.moduli[p], a.moduli[p].weight);
    double result = a.alpha.re * (sum.reduced(a) * unit);
    if (a.beta.re != 0) result = fma(a.beta.re, widen(*dst), result);
    *dst = result;
}

template <typename Real> __device__ void store(const rebuild_arguments &a, const int *products, double unit, Complex<Real> *dst) {
    int x[2 * most_moduli];
    load(x, 2 * a.count, products, a.products.stride * a.products.cols);
    Limbs<Precision<Real>::limbs> re, im;
#pragma unroll
    for (int p = 0; p < most_moduli; p++) {
        if (p >= a.count) break;
        const rebuilding_modulus &m = a.moduli[p];
        re.add_residue(x[2 * p] + x[2 * p + 1], m, m.weight);
        im.add_residue(x[2 * p] - x[2 * p + 1], m, m.imaginary_weight);
    }
    Complex<double> result = scaled(narrow<double>(a.alpha), {re.reduced(a) * unit, im.reduced(a) * unit});
    Complex<double> beta = narrow<double>(a.beta);
    if (!equals(beta, 0)) result = result + scaled(beta, widen(*dst));
    *dst = {Real(result.re), Real(result.im)};
}

// A thread takes one element, and a block a piece of one column.
template <typename T> __device__ void rebuild(const rebuild_arguments &a) {
    const products_arguments &p = a.products;
    int64_t i = int64_t(blockIdx.x) * emulation_threads + threadIdx.x;
    int64_t j = blockIdx.y;
    if (i >= p.rows) return;
    int exponent = scale_exponent(((const norms *)p.row_norms)[i], a.radius);
    exponent += scale_exponent(((const norms *)p.col_norms)[j], a.radius);
    store(a, (const int *)p.products + i + j * p.stride, power_of_two(-exponent), (T *)a.dst + i + j * a.dst_stride);
}

extern "C" __global__ void rebuild_s(rebuild_arguments a) { rebuild<float>(a); }
extern "C" __global__ void rebuild_d(rebuild_arguments a) { rebuild<double>(a); }
extern "C" __global__ void rebuild_c(rebuild_arguments a) { rebuild<Complex<float>>(a); }
extern "C" __global__ void rebuild_z(rebuild_arguments a) { rebuild<Complex<double>>(a); }
