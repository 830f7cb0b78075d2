package cpu

/*
#include <stddef.h>
#include <stdint.h>

// The two lengths are those that Fortran passes with its character arguments.
typedef void gemm_fn(char *, char *, int *, int *, int *, void *, void *, int *,
	void *, int *, void *, void *, int *, size_t, size_t);

// A real GEMM reads only the first half of each scalar. See package guest for the gate.
static void blas_gemm(void *fn, void *gate, int single, char opa, char opb, int m, int n, int k,
	double alpha_re, double alpha_im, void *a, int lda, void *b, int ldb,
	double beta_re, double beta_im, void *c, int ldc) {
	double wide[] = {alpha_re, alpha_im, beta_re, beta_im};
	float narrow[] = {alpha_re, alpha_im, beta_re, beta_im};
	void *alpha = single ? (void *)narrow : (void *)wide;
	void *beta = single ? (void *)(narrow + 2) : (void *)(wide + 2);
	if (gate) ((void (*)(int))gate)(1);
	((gemm_fn *)fn)(&opa, &opb, &m, &n, &k, alpha, a, &lda, b, &ldb, beta, c, &ldc, 1, 1);
	if (gate) ((void (*)(int))gate)(0);
}

// TRMM and TRSM take the same arguments.
typedef void triangular_fn(char *, char *, char *, char *, int *, int *, void *, void *, int *,
	void *, int *, size_t, size_t, size_t, size_t);

static void blas_triangular(void *fn, void *gate, int single, char side, char uplo, char op, char diag, int m, int n,
	double alpha_re, double alpha_im, void *a, int lda, void *b, int ldb) {
	double wide[] = {alpha_re, alpha_im};
	float narrow[] = {alpha_re, alpha_im};
	void *alpha = single ? (void *)narrow : (void *)wide;
	if (gate) ((void (*)(int))gate)(1);
	((triangular_fn *)fn)(&side, &uplo, &op, &diag, &m, &n, alpha, a, &lda, b, &ldb, 1, 1, 1, 1);
	if (gate) ((void (*)(int))gate)(0);
}

// So do SYRK and HERK, whose scalars are real.
typedef void rank_k_fn(char *, char *, int *, int *, void *, void *, int *, void *, void *, int *, size_t, size_t);

static void blas_rank_k(void *fn, void *gate, int single, char uplo, char op, int n, int k,
	double alpha_re, double alpha_im, void *a, int lda, void *c, int ldc) {
	double wide[] = {alpha_re, alpha_im}, zero[] = {0, 0};
	float narrow[] = {alpha_re, alpha_im};
	void *alpha = single ? (void *)narrow : (void *)wide;
	if (gate) ((void (*)(int))gate)(1);
	((rank_k_fn *)fn)(&uplo, &op, &n, &k, alpha, a, &lda, zero, c, &ldc, 1, 1);
	if (gate) ((void (*)(int))gate)(0);
}

// The length is 2 to a library that reads 32 bits of it, and negative, which
// makes idamax return 0, to one that reads 64.
static int blas_wide_integers(void *idamax) {
	int32_t n[2] __attribute__((aligned(8))) = {2, -1}, inc[2] __attribute__((aligned(8))) = {1, 0};
	double x[] = {1, 2};
	return ((int (*)(void *, double *, void *))idamax)(n, x, inc) == 0;
}

static int blas_int(void *fn) { return ((int (*)(void))fn)(); }
static void blas_set(void *fn, int n) { ((void (*)(int))fn)(n); }
static void blas_set64(void *fn, int64_t n) { ((void (*)(int64_t))fn)(n); }
static int blas_swap(void *fn, int n) { return ((int (*)(int))fn)(n); }
static char *blas_text(void *fn) { return ((char *(*)(void))fn)(); }
static char *blas_text_of(void *fn, int id) { return ((char *(*)(int))fn)(id); }

// The size is an int to some functions and a size_t to others, and this suits both.
static void blas_fill(void *fn, char *text, size_t size) { ((void (*)(char *, size_t))fn)(text, size); }

// The function stores three ints. ArmPL's goes on to describe its build, so
// there are more places, each with room for a pointer.
typedef struct { int major, minor, patch; } blas_release;
static blas_release blas_version(void *fn) {
	union { int number; void *pointer; } out[6] = {0};
	((void (*)(void *, void *, void *, void *, void *, void *))fn)(out, out + 1, out + 2, out + 3, out + 4, out + 5);
	return (blas_release){out[0].number, out[1].number, out[2].number};
}
*/
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

// function is a C function. Each method calls it by one signature.
type function struct{ ptr unsafe.Pointer }

func isSingle(kind dense.Kind) C.int {
	if kind.Real() == dense.Float32 {
		return 1
	}
	return 0
}

func (f function) gemm(g *dense.Gemm, gate unsafe.Pointer) {
	m, n, k := g.Dims()
	C.blas_gemm(f.ptr, gate, isSingle(g.C.Kind), C.char(letter(g.OpA)), C.char(letter(g.OpB)), C.int(m), C.int(n), C.int(k),
		C.double(real(g.Alpha)), C.double(imag(g.Alpha)), g.A.Ptr, C.int(g.A.Stride), g.B.Ptr, C.int(g.B.Stride),
		C.double(real(g.Beta)), C.double(imag(g.Beta)), g.C.Ptr, C.int(g.C.Stride))
}

func (f function) triangular(t *dense.Triangular, gate unsafe.Pointer) {
	C.blas_triangular(f.ptr, gate, isSingle(t.B.Kind), C.char(side(t.OpB)), C.char(uplo(t.Triangle)),
		C.char(letter(t.OpOfBLAS())), C.char(diag(t.IsUnit)),
		C.int(t.B.Rows), C.int(t.B.Cols), C.double(real(t.Alpha)), C.double(imag(t.Alpha)),
		t.A.Ptr, C.int(t.A.Stride), t.B.Ptr, C.int(t.B.Stride))
}

func (f function) rankK(g *dense.Gemm, triangle dense.Triangle, gate unsafe.Pointer) {
	n, _, k := g.Dims()
	C.blas_rank_k(f.ptr, gate, isSingle(g.C.Kind), C.char(uplo(triangle)), C.char(letter(g.OpA)), C.int(n), C.int(k),
		C.double(real(g.Alpha)), C.double(imag(g.Alpha)), g.A.Ptr, C.int(g.A.Stride), g.C.Ptr, C.int(g.C.Stride))
}

// wideIntegers asks idamax whether its library's integers have 64 bits.
func (f function) wideIntegers() bool { return C.blas_wide_integers(f.ptr) != 0 }

func (f function) get() int             { return int(C.blas_int(f.ptr)) }
func (f function) set(n int)            { C.blas_set(f.ptr, C.int(n)) }
func (f function) set64(n int)          { C.blas_set64(f.ptr, C.int64_t(n)) }
func (f function) swap(n int) int       { return int(C.blas_swap(f.ptr, C.int(n))) }
func (f function) text() string         { return C.GoString(C.blas_text(f.ptr)) }
func (f function) textOf(id int) string { return C.GoString(C.blas_text_of(f.ptr, C.int(id))) }

// filled returns the text that f writes into a buffer.
func (f function) filled() string {
	var text [256]C.char
	C.blas_fill(f.ptr, &text[0], C.size_t(len(text)-1))
	return C.GoString(&text[0])
}

// version returns the three numbers that f stores, as in "3.4.5".
func (f function) version() string {
	v := C.blas_version(f.ptr)
	return fmt.Sprintf("%d.%d.%d", v.major, v.minor, v.patch)
}
