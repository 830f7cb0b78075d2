// Package scalapack calls the p?gemm of a ScaLAPACK that is opened at run time.
package scalapack

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/bench/internal/ccall"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dl"
)

// Library is a ScaLAPACK on the MPI of this process.
type Library struct{ lib *dl.Lib }

var sonames = []string{
	"libscalapack-openmpi.so.2.2", "libscalapack-mpich.so.2.2", "libscalapack-openmpi.so", "libscalapack-mpich.so",
	"libscalapack.so.2.2", "libscalapack.so.2", "libscalapack.so",
}

// Open loads the library at a path, or searches if the path is empty. MPI must
// have been started. The library is bound to the BLAS at blasPath, whichever it
// was linked with.
func Open(path, blasPath string) (*Library, error) {
	const global = true // so that ScaLAPACK finds the symbols of this BLAS first
	if _, err := dl.Open(blasPath, global); err != nil {
		return nil, err
	}
	if path != "" {
		return open(path)
	}
	for _, name := range sonames {
		if l, err := open(name); err == nil {
			return l, nil
		}
	}
	return nil, errors.New("no ScaLAPACK for this MPI was found: give its path with --scalapack")
}

func open(name string) (*Library, error) {
	lib, err := dl.Open(name, false)
	if err != nil {
		return nil, err
	}
	if lib.Sym("pdgemm_") == nil || lib.Sym("Cblacs_gridinit") == nil {
		return nil, fmt.Errorf("%s is not a ScaLAPACK with BLACS", name)
	}
	neededMPI := dl.PathOf(lib.Sym("PMPI_Init"))
	runningMPI := dl.PathOf(dl.Process().Sym("PMPI_Init"))
	if neededMPI != runningMPI {
		return nil, fmt.Errorf("%s needs the MPI in %s, but %s is running", name, neededMPI, runningMPI)
	}
	return &Library{lib: lib}, nil
}

// Path returns the file that l was loaded from.
func (l *Library) Path() string { return l.lib.Path() }

// Grid is a BLACS grid of all ranks, in row-major order.
type Grid struct {
	lib     *dl.Lib
	context int32
}

// NewGrid makes a grid. It is collective.
func (l *Library) NewGrid(rows, cols int) (*Grid, error) {
	g := &Grid{lib: l.lib}
	const defaultContext = 0
	if _, err := ccall.Call(g.lib, "Cblacs_get", 0, defaultContext, uintptr(unsafe.Pointer(&g.context))); err != nil {
		return nil, err
	}
	_, err := ccall.Call(g.lib, "Cblacs_gridinit",
		uintptr(unsafe.Pointer(&g.context)), uintptr(character('R')), uintptr(rows), uintptr(cols))
	return g, err
}

// Close frees the grid, and the buffers that would count in the memory of later
// cases, where the libraries have calls for that. It is collective.
func (g *Grid) Close() error {
	const waitForSends = 1
	_, _ = ccall.Call(g.lib, "PB_freebuf_")
	_, _ = ccall.Call(g.lib, "Cblacs_freebuff", uintptr(g.context), waitForSends)
	_, err := ccall.Call(g.lib, "Cblacs_gridexit", uintptr(g.context))
	_, _ = ccall.Call(dl.Process(), "malloc_trim", 0)
	return err
}

// Gemm multiplies m×n×k matrices that lie in square blocks from the grid's first
// rank on. The views of local are this rank's parts. It is collective.
func (g *Grid) Gemm(local *dense.Gemm, m, n, k, block int) error {
	describe := func(op dense.Op, rows, cols int, v dense.View) unsafe.Pointer {
		rows, cols = dense.Orient(op, rows, cols)
		return unsafe.Pointer(&descriptor{
			kind:      blockCyclic2D,
			context:   g.context,
			rows:      int32(rows),
			cols:      int32(cols),
			blockRows: int32(block),
			blockCols: int32(block),
			sourceRow: 0,
			sourceCol: 0,
			stride:    int32(v.Stride),
		})
	}
	descA := describe(local.OpA, m, k, local.A)
	descB := describe(local.OpB, k, n, local.B)
	descC := describe(dense.NoTrans, m, n, local.C)
	kind := local.C.Kind
	one := integer(1) // each operand starts at row 1 and column 1 of its matrix
	_, err := ccall.Call(g.lib, routines[kind],
		uintptr(character(opLetters[local.OpA])), uintptr(character(opLetters[local.OpB])),
		uintptr(integer(m)), uintptr(integer(n)), uintptr(integer(k)),
		uintptr(ccall.Scalar(kind, local.Alpha)),
		uintptr(local.A.Ptr), uintptr(one), uintptr(one), uintptr(descA),
		uintptr(local.B.Ptr), uintptr(one), uintptr(one), uintptr(descB),
		uintptr(ccall.Scalar(kind, local.Beta)),
		uintptr(local.C.Ptr), uintptr(one), uintptr(one), uintptr(descC))
	return err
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

var routines = [...]string{
	dense.Float32: "psgemm_", dense.Float64: "pdgemm_", dense.Complex64: "pcgemm_", dense.Complex128: "pzgemm_",
}
