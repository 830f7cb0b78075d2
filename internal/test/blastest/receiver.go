package blastest

import (
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/gocosma/gocosma/internal/dense"
)

// receiver checks the promises of backend.Receiver. It overwrites each column that
// it is handed, in C and in the wanted result alike. So the two differ in the end
// if the back end writes the column again.
type receiver[T dense.Scalar] struct {
	c, want    array[T]
	goroutine  string
	isLastTerm bool

	nextColumn int
	fault      error // the first
}

func newReceiver[T dense.Scalar](c, want array[T]) *receiver[T] {
	return &receiver[T]{c: c, want: want, goroutine: goroutine()}
}

// goroutine returns the number of the calling goroutine.
func goroutine() string {
	trace := make([]byte, 64)
	runtime.Stack(trace, false) // it begins like "goroutine 7 [running]"
	return strings.Fields(string(trace))[1]
}

// Finished implements backend.Receiver.
func (r *receiver[T]) Finished(from, to int) {
	if r.fault == nil {
		r.fault = r.take(from, to)
	}
}

func (r *receiver[T]) take(from, to int) error {
	switch {
	case goroutine() != r.goroutine:
		return errors.New("columns were handed back on another goroutine")
	case !r.isLastTerm:
		return errors.New("columns were handed back before the last term")
	case from != r.nextColumn || to <= from || to > r.c.view.Cols:
		return fmt.Errorf("columns [%d, %d) were handed back, when column %d of %d was next", from, to, r.nextColumn, r.c.view.Cols)
	}
	const overwritten = 12345
	for j := from; j < to; j++ {
		for i := range r.c.view.Rows {
			at := r.c.index(i, j)
			if r.c.data[at] != r.want.data[at] {
				return fmt.Errorf("C(%d, %d) was handed back as %v, want %v", i, j, r.c.data[at], r.want.data[at])
			}
			r.c.data[at] = overwritten
			r.want.data[at] = overwritten
		}
	}
	r.nextColumn = to
	return nil
}

// verdict returns the first broken promise, once the tile is complete.
func (r *receiver[T]) verdict() error {
	if r.fault == nil && r.nextColumn != r.c.view.Cols {
		return fmt.Errorf("only %d of %d columns were handed back", r.nextColumn, r.c.view.Cols)
	}
	return r.fault
}
