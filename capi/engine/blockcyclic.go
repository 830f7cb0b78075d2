package main

// #include "engine.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/layout"
)

//export go_pgemm
func go_pgemm(call *C.pgemm_call, comm C.MPI_Comm, latitude C.pgemm_latitude) (computed C.int) {
	name := C.GoString(call.routine)
	serve(name, func() error {
		return onCommunicator((*libmpi.Library).FromBLACS, comm, func(s seating) error {
			untouched, err := attempt(s, call, latitude)
			switch {
			case err == nil:
				computed = 1
			case !untouched || latitude == C.MUST_COMPUTE:
				return err
			case s.rank == 0 && err.Error() != lastWarning:
				lastWarning = err.Error()
				fmt.Fprintf(os.Stderr, "cosma: %s goes to ScaLAPACK: %s\n", name, strings.ReplaceAll(lastWarning, "\n", "; "))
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
	if s.rank != int(call.grid.row*call.grid.cols+call.grid.col) || len(s.ranks) != int(call.grid.rows*call.grid.cols) {
		return false, errors.New("this BLACS does not number the ranks of a grid row by row")
	}
	byKind := [...]func(seating, *C.pgemm_call, bool) (started bool, err error){
		C.COSMA_FLOAT:   pgemm[float32],
		C.COSMA_DOUBLE:  pgemm[float64],
		C.COSMA_ZFLOAT:  pgemm[complex64],
		C.COSMA_ZDOUBLE: pgemm[complex128],
	}
	started, err := byKind[call.kind](s, call, latitude == C.MAY_DECLINE_IF_SLOW)
	if err == nil || started || errors.Is(err, errSlow) {
		return !started, err
	}
	// Trim makes room for ScaLAPACK, and finds out whether ranks have lost touch.
	return !errors.Is(s.ctx.Trim(), cosma.ErrBroken), err
}

func pgemm[T dense.Scalar](s seating, call *C.pgemm_call, declineIfSlow bool) (started bool, err error) {
	p := product[T]{
		alpha: *(*T)(call.alpha),
		beta:  *(*T)(call.beta),
		a:     wrapOperand[T](s, &call.a, call.grid),
		b:     wrapOperand[T](s, &call.b, call.grid),
		c:     wrapOperand[T](s, &call.c, call.grid),
	}
	if err := p.orient(call.transa, call.transb); err != nil {
		return false, err
	}
	return p.compute(s, declineIfSlow)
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
