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

// As dense.Columns: element (i, j) is the (i*down + j*across)-th of the array.
typedef struct {
    uint64_t array; // an address
    int64_t rows, cols, down, across, conjugates;
} columns;

// As dense.Quantity.
enum { quantity_largest, quantity_magnitudes, quantity_squares, quantity_products };

enum { totals_threads = 256 }; // of a block

typedef struct {
    columns a, b;
    uint64_t totals; // an address
    int64_t quantity, is_transposed;
} totals_arguments;

// Element (i, j) of the array is multiplied by the (i*factors_down + j*factors_across)-th factor.
typedef struct {
    uint64_t array, factors; // addresses
    int64_t rows, cols, stride, factors_down, factors_across;
} scale_arguments;

// The rest is for emulated products. internal/ozaki defines the words.
enum {
    most_moduli = 19,
    // A scaled element is cut into digits, so that floats hold sums of them exactly.
    digit_bits = 15,
    most_digits = 5,
    // As ozaki.Limbs.
    limb_bits = 38,
    most_limbs = 4,
    // The threads of a block of measure, and of the other kernels.
    measure_threads = 1024,
    emulation_threads = 256,
    // A block that writes planes takes a chunk: so many elements of so many lines.
    chunk_depth = 128,
    chunk_lines = 16,
};

typedef struct { double one, two; } norms;

// Element l of line i is the (i*line_step + l*element_step)-th of the array.
typedef struct {
    uint64_t array, norms, planes; // addresses
    int64_t count, depth, line_step, element_step, conjugates;
    int64_t pitch, plane_bytes;
} lines_arguments;

typedef struct {
    lines_arguments lines;
    uint64_t report; // the address of the host's norms
} measure_arguments;

typedef struct {
    lines_arguments lines;
    double radius;
} magnitudes_arguments;

// Each number is the residue nearest to 0.
typedef struct {
    float value, reciprocal, root;
    float digit_weights[most_digits]; // 2^(digit_bits*i)
} reducing_modulus;

typedef struct {
    lines_arguments lines;
    double radius;
    int64_t count;
    reducing_modulus moduli[most_moduli];
} residues_arguments;

typedef struct {
    uint64_t products, row_norms, col_norms; // addresses
    int64_t rows, cols, stride;
} products_arguments;

typedef struct {
    products_arguments products;
    uint64_t report; // the address of the host's cosines
    double radius;   // of the magnitudes
} cosines_arguments;

typedef struct {
    int32_t value, reciprocal; // 2^32/value, rounded down
    double weight[most_limbs], imaginary_weight[most_limbs];
} rebuilding_modulus;

typedef struct {
    products_arguments products;
    uint64_t dst; // an address
    int64_t dst_stride;
    scalar alpha, beta;
    double radius, product[most_limbs], reciprocal_of_product;
    int64_t count;
    rebuilding_modulus moduli[most_moduli];
} rebuild_arguments;
