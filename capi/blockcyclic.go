package main

// #include "pgemm.h"
import "C"

import (
	"errors"
	"fmt"
	"os"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

//export cosma_internal_pgemm
func cosma_internal_pgemm(call *C.pgemm_call, comm C.uintptr_t, latitude C.pgemm_latitude) (computed C.int) {
	name := C.GoString(C.pgemm_name(call.kind))
	serve(name, func() error {
		return teams.with(uintptr(comm), func(s seating) error {
			if s.rank != int(call.grid.row*call.grid.cols+call.grid.col) || len(s.ranks) != int(call.grid.rows*call.grid.cols) {
				return errors.New("this BLACS does not number the ranks of a grid row by row")
			}
			untouched, err := attempt(s, call, latitude)
			switch {
			case err == nil:
				computed = 1
			case !untouched || latitude == C.MUST_COMPUTE:
				return err
			case s.rank == 0 && err.Error() != lastWarning:
				lastWarning = err.Error()
				fmt.Fprintf(os.Stderr, "cosma: %s goes to ScaLAPACK: %v\n", name, err)
			}
			return nil
		})
	})
	return computed
}

// lastWarning keeps a loop of failing calls from filling the log.
var lastWarning string

// attempt multiplies. After an error, untouched says that all ranks know of it
// and that C is as it was, so that ScaLAPACK can take over.
func attempt(s seating, call *C.pgemm_call, latitude C.pgemm_latitude) (untouched bool, _ error) {
	if s.failure != nil {
		return true, s.failure
	}
	if s.slow && latitude == C.MAY_DECLINE_IF_SLOW {
		return true, errors.New("there is no GPU and no optimised BLAS to load: set COSMA_BLAS_LIB")
	}
	byKind := [...]func(seating, *C.pgemm_call) error{pgemm[float32], pgemm[float64], pgemm[complex64], pgemm[complex128]}
	if err := byKind[call.kind](s, call); err != nil {
		// Trim makes room for ScaLAPACK, and fails if ranks have lost touch.
		return !s.ctx.Last().Started && s.ctx.Trim() == nil, err
	}
	return false, nil
}

func pgemm[T dense.Scalar](s seating, call *C.pgemm_call) error {
	a, b, c := wrapOperand[T](s, &call.a, call.grid), wrapOperand[T](s, &call.b, call.grid), wrapOperand[T](s, &call.c, call.grid)
	return gemm(s.ctx, call.transa, call.transb, call.alpha, a, b, call.beta, c)
}

// wrapOperand describes a matrix only up to the end of its addressed part,
// because ScaLAPACK's routines pass work arrays that end there.
func wrapOperand[T dense.Scalar](s seating, x *C.operand, grid C.process_grid) *cosma.Matrix[T] {
	i, j, rows, cols, d := int(x.i)-1, int(x.j)-1, int(x.rows), int(x.cols), &x.desc
	if rows == 0 || cols == 0 {
		i, j = 0, 0 // an empty part may start anywhere
	}
	l := layout.BlockCyclic{
		Rows: i + rows, Cols: j + cols,
		BlockRows: int(d.block_rows), BlockCols: int(d.block_cols),
		FirstRows: int(d.first_rows), FirstCols: int(d.first_cols),
		GridRows: int(grid.rows), GridCols: int(grid.cols),
		SourceRow: int(d.source_row), SourceCol: int(d.source_col),
		Ranks: s.ranks,
	}
	localRows, localCols := l.LocalDims(s.ctx.Rank())
	return cosma.Wrap(s.ctx, l, array[T](x.data, localRows, localCols, int(d.ld))).Sub(i, j, rows, cols)
}
