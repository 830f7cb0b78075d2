// Package scalapack calls the level-3 routines of a ScaLAPACK that is opened at run time.
package scalapack

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/gocosma/gocosma/bench/internal/ccall"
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
