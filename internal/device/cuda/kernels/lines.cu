// The first half of an emulated product: from the lines of A and B to their norms, and
// to planes of bytes.
#include "emulation.cuh"

template <typename T> __device__ T element(const lines_arguments &a, int64_t line, int64_t l) {
    return ((const T *)a.array)[line * a.line_step + l * a.element_step];
}

__device__ inline double square(double x) { return x * x; }
__device__ inline double square(Complex<double> z) { return fma(z.re, z.re, z.im * z.im); }

// The larger part stands in for a modulus whose square underflows, so that only 0 gives 0.
__device__ inline double magnitude(double x) { return fabs(x); }
__device__ inline double magnitude(Complex<double> z) { return fmax(sqrt(square(z)), fmax(fabs(z.re), fabs(z.im))); }

// Returns 0 for a finite number, and otherwise NaN.
__device__ inline double poison(double x) { return x - x; }
__device__ inline double poison(Complex<double> z) { return poison(z.re) + poison(z.im); }

// A block measures a few lines, each on several lanes. Its x runs along memory. The
// order of the sums is fixed, so the norms are the same in every run.
template <typename T> __device__ void measure(const measure_arguments &arguments) {
    const lines_arguments &a = arguments.lines;
    bool is_contiguous = a.element_step == 1;
    int lanes = is_contiguous ? blockDim.x : blockDim.y;
    int lane = is_contiguous ? threadIdx.x : threadIdx.y;
    int line_in_block = is_contiguous ? threadIdx.y : threadIdx.x;
    int64_t line = int64_t(blockIdx.x) * (measure_threads / lanes) + line_in_block;

    double sum = 0, squares = 0;
    if (line < a.count) {
#pragma unroll 4
        for (int l = lane; l < a.depth; l += lanes) {
            auto x = widen(element<T>(a, line, l));
            sum += magnitude(x) + poison(x);
            squares += square(x);
        }
    }

    __shared__ double all_sums[measure_threads], all_squares[measure_threads];
    int me = threadIdx.y * blockDim.x + threadIdx.x;
    int next_lane = is_contiguous ? 1 : blockDim.x;
    all_sums[me] = sum;
    all_squares[me] = squares;
    for (int half = lanes / 2; half > 0; half /= 2) {
        __syncthreads();
        if (lane >= half) continue;
        all_sums[me] += all_sums[me + half * next_lane];
        all_squares[me] += all_squares[me + half * next_lane];
    }
    if (lane > 0 || line >= a.count) return;
    norms n = {all_sums[me], sqrt(all_squares[me])};
    ((norms *)a.norms)[line] = n;
    ((norms *)arguments.report)[line] = n;
}

enum { warp = 32, warps = emulation_threads / warp, bytes_per_word = 4 };

// A chunk is a block's elements. They pass through shared memory, since the array may
// run across the lines, and a plane runs along them. A warp then takes one line at a
// time, and each of its lanes makes one word of a plane from every 32nd element.
template <typename T> struct Chunk {
    T elements[chunk_lines][chunk_depth + 1]; // the odd length spreads a column over the banks

    __device__ static int64_t first_line() { return int64_t(blockIdx.y) * chunk_lines; }
    __device__ static int64_t first_element() { return int64_t(blockIdx.x) * chunk_depth; }
    __device__ static int lane() { return threadIdx.x % warp; }

    __device__ void load(const lines_arguments &a) {
        bool is_contiguous = a.element_step == 1;
#pragma unroll
        for (int turn = 0; turn < chunk_lines * chunk_depth / emulation_threads; turn++) {
            int at = turn * emulation_threads + threadIdx.x;
            int i = is_contiguous ? at / chunk_depth : at % chunk_lines;
            int l = is_contiguous ? at % chunk_depth : at / chunk_lines;
            bool exists = first_line() + i < a.count && first_element() + l < a.depth;
            elements[i][l] = exists ? element<T>(a, first_line() + i, first_element() + l) : T{};
        }
        __syncthreads();
    }

    __device__ auto for_byte(int i, int byte) const { return widen(elements[i][byte * warp + lane()]); }

    // Returns this lane's word of line i in the first plane.
    __device__ static char *word(const lines_arguments &a, int i) {
        return (char *)a.planes + (first_line() + i) * a.pitch + first_element() + lane() * bytes_per_word;
    }

    __device__ static int lines(const lines_arguments &a) { return min(int64_t(chunk_lines), a.count - first_line()); }
    __device__ static norms norms_of(const lines_arguments &a, int i) { return ((const norms *)a.norms)[first_line() + i]; }
};

// Stores the lowest byte of each of four numbers.
__device__ inline void store_bytes(char *word, const int (&x)[bytes_per_word]) {
    const int lowest_of_both = 0x0040, lower_halves_of_both = 0x5410;
    *(int *)word = __byte_perm(__byte_perm(x[0], x[1], lowest_of_both), __byte_perm(x[2], x[3], lowest_of_both), lower_halves_of_both);
}

template <typename T> __device__ void magnitudes(const magnitudes_arguments &arguments) {
    const lines_arguments &a = arguments.lines;
    __shared__ Chunk<T> chunk;
    chunk.load(a);
    for (int i = threadIdx.x / warp; i < chunk.lines(a); i += warps) {
        double scale = scale_of(chunk.norms_of(a, i), arguments.radius);
        int bytes[bytes_per_word];
#pragma unroll
        for (int b = 0; b < bytes_per_word; b++) bytes[b] = int(fmin(magnitude(chunk.for_byte(i, b)) * scale, 127.0));
        store_bytes(chunk.word(a, i), bytes);
    }
}

__device__ inline int lowest_bits(float integer) { return __float_as_int(integer + float_rounder); }

// Returns a residue of an integer under 2^23, of at most half the modulus.
__device__ inline float reduce(float x, const reducing_modulus &m) {
    float quotient = fmaf(x, m.reciprocal, float_rounder) - float_rounder;
    return fmaf(quotient, -m.value, x);
}

// The integer nearest to a number, in digits from -2^14 to 2^14.
template <int count> struct Digits {
    float digits[count];

    __device__ void set(double x) {
#pragma unroll
        for (int i = count - 1; i >= 0; i--) {
            double digit = fma(x, power_of_two(-digit_bits * i), double_rounder) - double_rounder;
            x = fma(digit, -power_of_two(digit_bits * i), x);
            digits[i] = digit;
        }
    }

    __device__ float residue(const reducing_modulus &m) const {
        float sum = digits[0];
#pragma unroll
        for (int i = 1; i < count; i++) sum = fmaf(digits[i], m.digit_weights[i], sum);
        return reduce(sum, m);
    }
};

// Writes this lane's word of line i in every plane.
template <typename Real> __device__ void write_residues(const residues_arguments &a, const Chunk<Real> &chunk, int i, double scale) {
    Digits<Precision<Real>::digits> x[bytes_per_word];
#pragma unroll
    for (int b = 0; b < bytes_per_word; b++) x[b].set(chunk.for_byte(i, b) * scale);
    char *word = chunk.word(a.lines, i);
#pragma unroll 1
    for (int p = 0; p < a.count; p++) {
        int bytes[bytes_per_word];
#pragma unroll
        for (int b = 0; b < bytes_per_word; b++) bytes[b] = lowest_bits(x[b].residue(a.moduli[p]));
        store_bytes(word + p * a.lines.plane_bytes, bytes);
    }
}

// A complex line has two planes for each modulus: of re + root*im, and of re - root*im.
template <typename Real> __device__ void write_residues(const residues_arguments &a, const Chunk<Complex<Real>> &chunk, int i, double scale) {
    Digits<Precision<Real>::digits> re[bytes_per_word], im[bytes_per_word];
#pragma unroll
    for (int b = 0; b < bytes_per_word; b++) {
        Complex<double> z = chunk.for_byte(i, b);
        re[b].set(z.re * scale);
        im[b].set(z.im * (a.lines.conjugates ? -scale : scale));
    }
    char *word = chunk.word(a.lines, i);
#pragma unroll 1
    for (int p = 0; p < a.count; p++) {
        const reducing_modulus &m = a.moduli[p];
        int plus[bytes_per_word], minus[bytes_per_word];
#pragma unroll
        for (int b = 0; b < bytes_per_word; b++) {
            float x = re[b].residue(m);
            float y = im[b].residue(m);
            plus[b] = lowest_bits(reduce(fmaf(y, m.root, x), m));
            minus[b] = lowest_bits(reduce(fmaf(y, -m.root, x), m));
        }
        store_bytes(word + 2 * p * a.lines.plane_bytes, plus);
        store_bytes(word + (2 * p + 1) * a.lines.plane_bytes, minus);
    }
}

template <typename T> __device__ void residues(const residues_arguments &a) {
    __shared__ Chunk<T> chunk;
    chunk.load(a.lines);
#pragma unroll 1
    for (int i = threadIdx.x / warp; i < chunk.lines(a.lines); i += warps)
        write_residues(a, chunk, i, scale_of(chunk.norms_of(a.lines, i), a.radius));
}

#define KERNELS(suffix, T) \
    extern "C" __global__ void __launch_bounds__(measure_threads) measure##suffix(measure_arguments a) { measure<T>(a); } \
    extern "C" __global__ void magnitudes##suffix(magnitudes_arguments a) { magnitudes<T>(a); } \
    extern "C" __global__ void residues##suffix(residues_arguments a) { residues<T>(a); }

KERNELS(_s, float)
KERNELS(_d, double)
KERNELS(_c, Complex<float>)
KERNELS(_z, Complex<double>)
