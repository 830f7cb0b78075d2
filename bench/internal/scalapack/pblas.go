package scalapack

import (
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/bench/internal/ccall"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
)

// Gemm multiplies m×n×k matrices that lie in square blocks from the grid's first
// rank on. The views of local are this rank's parts. It is collective.
func (g *Grid) Gemm(local *dense.Gemm, m, n, k, block int) error {
	kind := local.C.Kind
	rowsA, colsA := dense.Orient(local.OpA, m, k)
	rowsB, colsB := dense.Orient(local.OpB, k, n)
	arguments := slices.Concat(
		[]unsafe.Pointer{character(opLetters[local.OpA]), character(opLetters[local.OpB])},
		[]unsafe.Pointer{integer(m), integer(n), integer(k)},
		[]unsafe.Pointer{ccall.Scalar(kind, local.Alpha)},
		g.matrix(local.A, rowsA, colsA, block),
		g.matrix(local.B, rowsB, colsB, block),
		[]unsafe.Pointer{ccall.Scalar(kind, local.Beta)},
		g.matrix(local.C, m, n, block),
	)
	return ccall.CallFortran(g.lib, symbol(kind, level3.Gemm), arguments)
}

// Routine is [Grid.Gemm] for the other routines. A real type has no Hermitian ones.
func (g *Grid) Routine(c level3.Call, local [level3.Roles]dense.View, block int) error {
	var arguments []unsafe.Pointer
	for _, letter := range c.Letters() {
		arguments = append(arguments, character(letter))
	}
	for _, size := range c.Sizes() {
		arguments = append(arguments, integer(size))
	}
	arguments = append(arguments, ccall.Scalar(c.Kind, c.Alpha))
	for _, role := range c.Roles() {
		if role == level3.Result && c.Routine.Signature().HasBeta() {
			arguments = append(arguments, ccall.Scalar(c.Kind, c.Beta))
		}
		rows, cols := c.Dims(role)
		arguments = append(arguments, g.matrix(local[role], rows, cols, block)...)
	}
	return ccall.CallFortran(g.lib, symbol(c.Kind, c.Routine), arguments)
}

// matrix returns the four arguments that stand for a whole matrix.
func (g *Grid) matrix(local dense.View, rows, cols, block int) []unsafe.Pointer {
	firstRow, firstCol := integer(1), integer(1)
	description := &descriptor{
		kind:      blockCyclic2D,
		context:   g.context,
		rows:      int32(rows),
		cols:      int32(cols),
		blockRows: int32(block),
		blockCols: int32(block),
		sourceRow: 0,
		sourceCol: 0,
		stride:    int32(local.Stride),
	}
	return []unsafe.Pointer{local.Ptr, firstRow, firstCol, unsafe.Pointer(description)}
}

// descriptor is ScaLAPACK's array of nine integers that describes a matrix.
type descriptor struct {
	kind                 int32
	context              int32
	rows, cols           int32
	blockRows, blockCols int32
	sourceRow, sourceCol int32 // the place in the grid of the first block's owner
	stride               int32 // of this rank's array
}

// blockCyclic2D is the kind of a dense matrix's descriptor.
const blockCyclic2D = 1

// integer returns the address of a Fortran INTEGER.
func integer(i int) unsafe.Pointer {
	value := int32(i)
	return unsafe.Pointer(&value)
}

// character returns the address of a C string of one letter, which Fortran can read too.
func character(letter byte) unsafe.Pointer { return unsafe.Pointer(&[2]byte{letter, 0}) }

var opLetters = [...]byte{dense.NoTrans: 'N', dense.Trans: 'T', dense.ConjTrans: 'C'}

var prefixes = [...]string{dense.Float32: "ps", dense.Float64: "pd", dense.Complex64: "pc", dense.Complex128: "pz"}

// symbol returns a name such as pdgemm_.
func symbol(kind dense.Kind, routine level3.Routine) string {
	return prefixes[kind] + string(routine) + "_"
}
