// Package layout says which rank holds which part of a matrix, and describes
// the arrays in which a rank holds it. Indices and ranks count from 0.
package layout

import (
	"fmt"

	"github.com/gocosma/gocosma/internal/engine"
)

// Layout is a [BlockCyclic] or a [Grid]. All ranks give the same one.
type Layout interface {
	// Distribution checks the layout and describes it to the library. It is for
	// this module only, and may change.
	Distribution(ranks int) (*engine.Distribution, error)
}

func checkSize(rows, cols int) error {
	if rows < 0 || cols < 0 {
		return fmt.Errorf("a matrix cannot be %d×%d", rows, cols)
	}
	if max(rows, cols) > 1<<40 || float64(rows)*float64(cols) > 1<<56 {
		return fmt.Errorf("a %d×%d matrix is past the limit of 2^40 in a dimension and 2^56 elements", rows, cols)
	}
	return nil
}

func checkOwners(owners []int, ranks int) error {
	for _, rank := range owners {
		if rank < 0 || rank >= ranks {
			return fmt.Errorf("the layout names rank %d, but there are %d ranks", rank, ranks)
		}
	}
	return nil
}
