// What the kernels of emulated products share. internal/device/residues.go says what
// each kernel does, and internal/test/sim does the same in Go.
#pragma once
#include "complex.cuh"

// All four types are worked on in double precision.
__device__ inline double widen(float x) { return x; }
__device__ inline double widen(double x) { return x; }
template <typename Real> __device__ Complex<double> widen(Complex<Real> z) { return {z.re, z.im}; }

// How many digits a scaled element has, and how many limbs a rebuilt one.
template <typename Real> struct Precision;
template <> struct Precision<float> { static constexpr int digits = 3, limbs = 3; };
template <> struct Precision<double> { static constexpr int digits = most_digits, limbs = most_limbs; };

// Adding one of these rounds a number to an integer, which is then in the lowest bits.
constexpr double double_rounder = 0x1.8p52;
constexpr float float_rounder = 0x1.8p23f;

__device__ inline double power_of_two(int exponent) { return __hiloint2double((1023 + exponent) << 20, 0); }

// Returns the exponent of Norms.Scale in ozaki/norms.go.
__device__ inline int scale_exponent(norms n, double radius) {
    if (n.two == 0) return 0;
    return (__double_as_longlong(radius) - __double_as_longlong(n.two)) >> 52;
}

__device__ inline double scale_of(norms n, double radius) { return power_of_two(scale_exponent(n, radius)); }
