package main

// #include "engine.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/libmpi"
)

//export go_pblas
func go_pblas(call *C.pblas_call, handle C.MPI_Comm, allowed C.latitude) (computed C.int) {
	name := C.GoString(call.name)
	serve(name, func() error {
		return onCommunicator((*libmpi.Library).FromBLACS, handle, func(comm communicator) error {
			untouched, err := attempt(comm, call, allowed)
			if err == nil {
				computed = 1
				tallyEmulation(comm.cached.ctx)
				return nil
			}
			if !untouched || allowed == C.MUST_COMPUTE {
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

// attempt computes a call. After an error, untouched says that all ranks know of it
// and that the result is as it was, so that ScaLAPACK can take over.
func attempt(comm communicator, call *C.pblas_call, allowed C.latitude) (untouched bool, _ error) {
	if comm.cached.failure != nil {
		return true, comm.cached.failure
	}
	grid := call.grid
	rankByRows := int(grid.row*grid.cols + grid.col)
	if comm.rank != rankByRows || len(comm.contextRanks) != int(grid.rows*grid.cols) {
		return false, errors.New("this BLACS does not number the ranks of a grid row by row")
	}
	policy := warnIfSlow
	if allowed == C.MAY_DECLINE_IF_SLOW {
		policy = declineIfSlow
	}
	byKind := [...]func(communicator, *C.pblas_call, slowPolicy) (started bool, err error){
		C.COSMA_FLOAT:   perform[float32],
		C.COSMA_DOUBLE:  perform[float64],
		C.COSMA_ZFLOAT:  perform[complex64],
		C.COSMA_ZDOUBLE: perform[complex128],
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
