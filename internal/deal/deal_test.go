package deal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/deal"
	"github.com/gocosma/gocosma/layout"
)

func TestBadLayoutsAreNamed(t *testing.T) {
	cyclic := func(change func(*layout.BlockCyclic)) error {
		l := layout.BlockCyclic{Rows: 4, Cols: 4, BlockRows: 2, BlockCols: 2, GridRows: 2, GridCols: 2}
		change(&l)
		_, err := deal.BlockCyclic(l).Distribution(4)
		return err
	}
	grid := func(l layout.Grid) error {
		_, err := deal.Grid(l).Distribution(4)
		return err
	}
	for want, err := range map[string]error{
		"cannot be -1×4":       cyclic(func(l *layout.BlockCyclic) { l.Rows = -1 }),
		"blocks cannot be 0×2": cyclic(func(l *layout.BlockCyclic) { l.BlockRows = 0 }),
		"more than the 4":      cyclic(func(l *layout.BlockCyclic) { l.GridRows = 1 << 62 }),
		"source (2, 0)":        cyclic(func(l *layout.BlockCyclic) { l.SourceRow = 2 }),
		"4 different ranks":    cyclic(func(l *layout.BlockCyclic) { l.Ranks = []int{0, 1, 1, 2} }),
		"names rank 4":         grid(layout.Single(1, 1, 4)),
		"must rise from 0":     grid(layout.RowSlabs(3, 2, -1)),
		"need 2 owners":        grid(layout.Grid{RowSplits: []int{0, 1, 2}, ColSplits: []int{0, 1}}),
		"past the limit":       grid(layout.Single(1<<41, 1, 0)),
	} {
		assert.ErrorContains(t, err, want)
	}
}
