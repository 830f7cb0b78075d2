// Package layout says which rank holds which part of a matrix, and describes
// the arrays in which a rank holds it. Indices and ranks count from 0.
package layout

// Layout is a [BlockCyclic] or a [Grid]. All ranks give the same one.
type Layout interface{ layout() }

func (BlockCyclic) layout() {}
func (Grid) layout()        {}
