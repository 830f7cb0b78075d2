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
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/layout"
)

//export go_pgemm
func go_pgemm(call *C.pgemm_call, handle C.MPI_Comm, latitude C.pgemm_latitude) (computed C.int) {
	name := C.GoString(call.routine)
	serve(name, func() error {
		return onCommunicator((*libmpi.Library).FromBLACS, handle, func(comm communicator) error {
			untouched, err := attempt(comm, call, latitude)
			if err == nil {
				computed = 1
				return nil
			}
			if !untouched || latitude == C.MUST_COMPUTE {
				return err
			}
			if comm.rank == 0 {
				warnOfScaLAPACK(name, err)
			}
			return nil
		})
	})
	return computed
}

// lastWarning keeps a loop of failing calls from filling the log.
var lastWarning string

// warnOfScaLAPACK says why a call is left to ScaLAPACK, unless that was the last reason too.
func warnOfScaLAPACK(routine string, cause error) {
	if cause.Error() == lastWarning {
		return
	}
	lastWarning = cause.Error()
	oneLine := strings.ReplaceAll(lastWarning, "\n", "; ")
	fmt.Fprintf(os.Stderr, "cosma: %s goes to ScaLAPACK: %s\n", routine, oneLine)
}

// attempt multiplies. After an error, untouched says that all ranks know of it
// and that C is as it was, so that ScaLAPACK can take over.
func attempt(comm communicator, call *C.pgemm_call, latitude C.pgemm_latitude) (untouched bool, _ error) {
	if comm.cached.failure != nil {
		return true, comm.cached.failure
	}
	grid := call.grid
	rankByRows := int(grid.row*grid.cols + grid.col)
	if comm.rank != rankByRows || len(comm.contextRanks) != int(grid.rows*grid.cols) {
		return false, errors.New("this BLACS does not number the ranks of a grid row by row")
	}
	policy := warnIfSlow
	if latitude == C.MAY_DECLINE_IF_SLOW {
		policy = declineIfSlow
	}
	byKind := [...]func(communicator, *C.pgemm_call, slowPolicy) (started bool, err error){
		C.COSMA_FLOAT:   pgemm[float32],
		C.COSMA_DOUBLE:  pgemm[float64],
		C.COSMA_ZFLOAT:  pgemm[complex64],
		C.COSMA_ZDOUBLE: pgemm[complex128],
	}
	started, err := byKind[call.kind](comm, call, policy)
	if err == nil || started || errors.Is(err, errSlow) {
		return !started, err
	}
	// Trim makes room for ScaLAPACK, and finds out whether ranks have lost touch.
	trimErr := comm.cached.ctx.Trim()
	inTouch := !errors.Is(trimErr, cosma.ErrBroken)
	return inTouch, err
}

func pgemm[T dense.Scalar](comm communicator, call *C.pgemm_call, policy slowPolicy) (started bool, err error) {
	p := product[T]{
		alpha: *(*T)(call.alpha),
		beta:  *(*T)(call.beta),
		a:     wrapOperand[T](comm, &call.a, call.grid),
		b:     wrapOperand[T](comm, &call.b, call.grid),
		c:     wrapOperand[T](comm, &call.c, call.grid),
	}
	if err := p.orient(call.transa, call.transb); err != nil {
		return false, err
	}
	return p.compute(comm, policy)
}

// wrapOperand returns the rows×cols part of a matrix that a call addresses. It
// describes the matrix only up to the end of that part, because ScaLAPACK's
// routines pass work arrays that end there.
func wrapOperand[T dense.Scalar](comm communicator, x *C.operand, grid C.process_grid) *cosma.Matrix[T] {
	i, j := int(x.i)-1, int(x.j)-1 // ScaLAPACK counts from 1
	rows, cols := int(x.rows), int(x.cols)
	if rows == 0 || cols == 0 {
		i, j = 0, 0 // an empty part may start anywhere
	}
	d := &x.desc
	l := layout.BlockCyclic{
		Rows: i + rows, Cols: j + cols,
		BlockRows: int(d.block_rows), BlockCols: int(d.block_cols),
		FirstRows: int(d.first_rows), FirstCols: int(d.first_cols),
		GridRows: int(grid.rows), GridCols: int(grid.cols),
		SourceRow: int(d.source_row), SourceCol: int(d.source_col),
	}
	localRows, localCols := l.LocalDims(comm.rank) // which is its position in the grid
	l.Ranks = comm.contextRanks
	fixed := matrix.FixedRanks{BlockCyclic: l, RanksKey: comm.ranksKey}
	local := array[T](x.data, localRows, localCols, int(d.ld))
	return cosma.Wrap(comm.cached.ctx, fixed, local).Sub(i, j, rows, cols)
}
