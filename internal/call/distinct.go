package call

import (
	"cmp"

	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/wire"
)

// The cells of a result must not overlap each other in memory. Only a wrapped
// matrix's can.

// checkDistinct looks for overlap in the whole matrix. If there is none, that
// settles it for all later calls. If there is some, it counts only within the view.
func checkDistinct(v matrix.View, findOverlap func(matrix.View) error) (isSettled bool, err error) {
	if findOverlap(v.Whole()) == nil {
		return true, nil
	}
	return false, findOverlap(v)
}

// checkOwnCells compares this rank's cells of a result.
func checkOwnCells(result matrix.View) (err error) {
	s := result.Storage
	if s.DistinctOnRank || !s.ID.IsWrapped || s.Arrays() < 2 {
		return nil
	}
	s.DistinctOnRank, err = checkDistinct(result, func(v matrix.View) error {
		return matrix.FindOverlap(s.Kind, v.Addresses())
	})
	return err
}

// checkCellsOfAll compares the cells of goroutine ranks, which alone can share an
// array. It is collective, unless all ranks have settled it.
func (c *Checker) checkCellsOfAll(unanimous bool) (err error) {
	if !c.call.hasResult() {
		return nil
	}
	s := c.call.Result.Storage
	isSettled := unanimous && (s.DistinctOnAll || !s.ID.IsWrapped)
	if isSettled || c.conn.Size() == 1 || !c.conn.Info().InProcess {
		return nil
	}
	s.DistinctOnAll, err = checkDistinct(c.call.Result, func(v matrix.View) error {
		join := func(a, b []matrix.Address) []matrix.Address { return append(a, b...) }
		overlap, err := wire.Combine(c.conn, c.call.Name(), v.Addresses(), join, func(all []matrix.Address) error {
			return matrix.FindOverlap(s.Kind, all)
		})
		return cmp.Or(err, overlap)
	})
	return err
}
