// The arguments of the kernels in kernels/. Each kernel takes one struct, which
// Go fills in. After a change here, run "make ptx".
#pragma once
#include <stdint.h>

typedef struct { double re, im; } scalar;

// A complex matrix and its three packed real planes.
typedef struct {
    uint64_t matrix, planes; // addresses
    int64_t rows, cols, stride;
    int64_t conjugates; // for split
    scalar alpha, beta; // for merge
} planes_arguments;

// dst = alpha*op(src) + beta*dst, on a band of dst.
typedef struct {
    uint64_t dst, src; // addresses
    int64_t rows, cols, dst_stride;
    // Element (i, j) of op(src) is the (i*src_down + j*src_across)-th from src.
    int64_t src_down, src_across, conjugates;
    // The band is the elements (i, j) with lowest <= j - i <= highest.
    int64_t lowest, highest;
    scalar alpha, beta;
} add_arguments;
