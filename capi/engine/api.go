package main

// #include "engine.h"
import "C"

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gocosma/gocosma/cosma"
)

// The files api*.go answer the calls of gocosma.h. Unlike those of cosma.h they take
// no turns, since each has a context that the program has named.

type request = C.api_request

var apiFunctions = [...]func(*request) error{
	C.CONTEXT_CREATE:             createContext,
	C.CONTEXT_DESTROY:            destroyContext,
	C.LOCAL_SIZE:                 localSize,
	C.MATRIX_CREATE_BLOCK_CYCLIC: createBlockCyclic,
	C.MATRIX_CREATE_GRID:         createGrid,
	C.MATRIX_DESTROY:             destroyMatrix,
	C.MATRIX_GEMM:                answerGemm,
	C.MATRIX_REDISTRIBUTE:        answerRedistribute,
}

//export go_answer
func go_answer(r *request) C.gocosma_status {
	err := answer(r)
	if err == nil {
		return C.GOCOSMA_SUCCESS
	}
	// The request's cause is all zeros, so the text has its end.
	for i, b := range []byte(shortened(err.Error(), len(r.cause)-1)) {
		r.cause[i] = C.char(b)
	}
	return statusOf(err)
}

func answer(r *request) (err error) {
	defer func() {
		cause := recover()
		if cause != nil {
			err = failed(fmt.Errorf("internal error: %v", cause))
		}
	}()
	return apiFunctions[r.function](r)
}

// shortened returns as many whole characters of a text as fit in some bytes.
func shortened(text string, bytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), bytes)], "")
}

// statusError is an error that is not the fault of an argument.
type statusError struct {
	error
	status C.gocosma_status
}

func unavailable(err error) error { return statusError{error: err, status: C.GOCOSMA_UNAVAILABLE} }
func failed(err error) error      { return statusError{error: err, status: C.GOCOSMA_FAILED} }
func broken(err error) error      { return statusError{error: err, status: C.GOCOSMA_BROKEN} }

func statusOf(err error) C.gocosma_status {
	var known statusError
	switch {
	case errors.As(err, &known):
		return known.status
	case errors.Is(err, cosma.ErrBroken):
		return C.GOCOSMA_BROKEN
	case errors.Is(err, cosma.ErrMemory):
		return C.GOCOSMA_OUT_OF_MEMORY
	}
	return C.GOCOSMA_BAD_ARGUMENT
}
