// A complex number of floats or of doubles, laid out as Go and cuBLAS have it, and
// what kernels do to real and complex numbers alike.
#pragma once
#include "../arguments.h"

template <typename Real> struct alignas(2 * sizeof(Real)) Complex { Real re, im; };

template <typename Real> __device__ Complex<Real> narrow(scalar z) { return {Real(z.re), Real(z.im)}; }

template <typename Real> __device__ bool equals(Complex<Real> z, int x) { return z.re == x && z.im == 0; }

template <typename Real> __device__ Complex<Real> operator+(Complex<Real> a, Complex<Real> z) {
    return {a.re + z.re, a.im + z.im};
}

template <typename Real> __device__ Complex<Real> operator*(Complex<Real> a, Complex<Real> z) {
    return {fma(-a.im, z.im, a.re * z.re), fma(a.im, z.re, a.re * z.im)};
}

template <typename Real> __device__ bool equals(Real x, int y) { return x == y; }

template <typename Real> __device__ Real conjugate(Real x) { return x; }
template <typename Real> __device__ Complex<Real> conjugate(Complex<Real> z) { return {z.re, -z.im}; }

// Multiplying by 1 would turn an infinite complex number into NaN.
template <typename T> __device__ T scaled(T factor, T x) { return equals(factor, 1) ? x : factor * x; }
