package layout_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/layout"
)

func TestBadLayoutsAreNamed(t *testing.T) {
	cyclic := func(change func(*layout.BlockCyclic)) error {
		l := layout.BlockCyclic{Rows: 4, Cols: 4, BlockRows: 2, BlockCols: 2, GridRows: 2, GridCols: 2}
		change(&l)
		return layout.Check(l, 4)
	}
	grid := func(l layout.Grid) error {
		return layout.Check(l, 4)
	}
	for want, err := range map[string]error{
		"cannot be -1×4":            cyclic(func(l *layout.BlockCyclic) { l.Rows = -1 }),
		"blocks cannot be 0×2":      cyclic(func(l *layout.BlockCyclic) { l.BlockRows = 0 }),
		"more than the 4":           cyclic(func(l *layout.BlockCyclic) { l.GridRows = 1 << 62 }),
		"source (2, 0)":             cyclic(func(l *layout.BlockCyclic) { l.SourceRow = 2 }),
		"4 different ranks":         cyclic(func(l *layout.BlockCyclic) { l.Ranks = []int{0, 1, 1, 2} }),
		"names rank 4":              grid(layout.Single(1, 1, 4)),
		"must rise from 0":          grid(layout.RowSlabs(3, 2, -1)),
		"need 2 owners":             grid(layout.Grid{RowSplits: []int{0, 1, 2}, ColSplits: []int{0, 1}}),
		"past the limit":            grid(layout.Single(1<<41, 1, 0)),
		"is nil":                    layout.Check((*layout.Grid)(nil), 4),
		"want a layout.BlockCyclic": layout.Check(struct{ layout.Layout }{}, 4),
	} {
		assert.ErrorContains(t, err, want)
	}
	assert.NoError(t, cyclic(func(*layout.BlockCyclic) {}))
	assert.NoError(t, layout.Check(layout.BlockCyclic{BlockRows: 1, BlockCols: 1, GridRows: 1, GridCols: 1, Ranks: []int{9}}, math.MaxInt))
	assert.NoError(t, grid(layout.RowSlabs(3, 2, 0, 1)))
}

func TestAFaultInALongListIsOneLine(t *testing.T) {
	const n = 100_000
	// counting returns 0, 1, 2 and so on, but for one entry.
	counting := func(length, index, value int) []int {
		list := make([]int, length)
		for i := range list {
			list[i] = i
		}
		list[index] = value
		return list
	}
	grid := func(rowSplits, colSplits, owners []int) error {
		return layout.Check(layout.Grid{RowSplits: rowSplits, ColSplits: colSplits, Owners: owners}, n)
	}
	cyclic := func(ranks []int) error {
		return layout.Check(layout.BlockCyclic{BlockRows: 1, BlockCols: 1, GridRows: 1, GridCols: n, Ranks: ranks}, n)
	}
	whole := []int{0, 1}
	for want, err := range map[string]error{
		"RowSplits[70000] is 5, after 69999":   grid(counting(n, 70_000, 5), whole, nil),
		"ColSplits[0] is 1":                    grid(whole, counting(n, 0, 1), nil),
		"ColSplits has fewer than 2":           grid(whole, nil, nil),
		"rank -1 in Owners[70000]":             grid(counting(n+1, 0, 0), whole, counting(n, 70_000, -1)),
		"Ranks[5] and Ranks[70000] are both 5": cyclic(counting(n, 70_000, 5)),
		"Ranks has 99999":                      cyclic(counting(n-1, 0, 0)),
		"rank 100000 in Ranks[70000]":          cyclic(counting(n, 70_000, n)),
	} {
		require.Error(t, err, want)
		require.Less(t, len(err.Error()), 120, want)
		assert.ErrorContains(t, err, want)
	}
}
