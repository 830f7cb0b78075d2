// Package layout says which rank holds which part of a matrix, and describes
// the arrays in which a rank holds it. Indices and ranks count from 0.
package layout

import (
	"errors"
	"fmt"
)

// Layout is a [BlockCyclic] or a [Grid]. All ranks give the same one.
type Layout interface{ check(ranks int) error }

// Check returns an error that names the first fault of a layout, for a group with
// the given number of ranks. Every call that takes a layout checks it so.
func Check(l Layout, ranks int) error {
	if l == nil || l == (*BlockCyclic)(nil) || l == (*Grid)(nil) {
		return errors.New("the layout is nil")
	}
	switch l.(type) {
	case BlockCyclic, *BlockCyclic, Grid, *Grid:
		return l.check(ranks)
	}
	return fmt.Errorf("the layout is a %T: want a layout.BlockCyclic or a layout.Grid", l)
}

// checkRanks requires each entry of the field with the given name to be a rank.
func checkRanks(field string, list []int, ranks int) error {
	for i, rank := range list {
		if rank < 0 || rank >= ranks {
			return fmt.Errorf("the layout names rank %d in %s[%d], but there are %d ranks", rank, field, i, ranks)
		}
	}
	return nil
}
