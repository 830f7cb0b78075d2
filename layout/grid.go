package layout

import (
	"cmp"
	"fmt"

	"github.com/gocosma/gocosma/internal/mem"
)

// Grid cuts a matrix at any rows and columns, and gives each block to any rank.
// A rank keeps each of its blocks in an array of its own. Blocks may be empty,
// but there is at least one.
type Grid struct {
	// RowSplits and ColSplits rise from 0 to the matrix's size. Block (r, c) has
	// the rows from RowSplits[r] up to RowSplits[r+1], and likewise the columns.
	RowSplits, ColSplits []int
	// Owners holds the blocks' ranks, row by row.
	Owners []int
}

// RowSlabs gives rank r the next heights[r] whole rows.
func RowSlabs(cols int, heights ...int) Grid {
	splits, owners := slabs(heights)
	return Grid{RowSplits: splits, ColSplits: []int{0, cols}, Owners: owners}
}

// ColSlabs gives rank r the next widths[r] whole columns.
func ColSlabs(rows int, widths ...int) Grid {
	splits, owners := slabs(widths)
	return Grid{RowSplits: []int{0, rows}, ColSplits: splits, Owners: owners}
}

// EvenRowSlabs is [RowSlabs] with heights that differ by one at most.
func EvenRowSlabs(rows, cols, ranks int) Grid { return RowSlabs(cols, evenly(rows, ranks)...) }

// EvenColSlabs is [ColSlabs] with widths that differ by one at most.
func EvenColSlabs(rows, cols, ranks int) Grid { return ColSlabs(rows, evenly(cols, ranks)...) }

// evenly cuts a length into parts: 10 into 4 gives 3, 3, 2 and 2. For a number of
// parts that no job has ranks for, it gives none, and so a layout that is not valid.
func evenly(length, parts int) (sizes []int) {
	const mostRanks = 1 << 24
	if parts > mostRanks {
		return nil
	}
	for left := parts; left > 0; left-- {
		size := length / left
		if length%left > 0 {
			size++
		}
		sizes = append(sizes, size)
		length -= size
	}
	return sizes
}

func slabs(sizes []int) (splits, owners []int) {
	splits = []int{0}
	for rank, size := range sizes {
		splits = append(splits, splits[rank]+size)
		owners = append(owners, rank)
	}
	return splits, owners
}

// Single gives the whole matrix to one rank.
func Single(rows, cols, rank int) Grid {
	return Grid{RowSplits: []int{0, rows}, ColSplits: []int{0, cols}, Owners: []int{rank}}
}

func (l Grid) check(ranks int) error {
	if err := cmp.Or(checkSplits("RowSplits", l.RowSplits), checkSplits("ColSplits", l.ColSplits)); err != nil {
		return err
	}
	down, along := len(l.RowSplits)-1, len(l.ColSplits)-1
	if len(l.Owners) != down*along {
		return fmt.Errorf("%d×%d blocks need %d owners, not %d", down, along, down*along, len(l.Owners))
	}
	rows, cols := l.RowSplits[down], l.ColSplits[along]
	return cmp.Or(mem.CheckSize(rows, cols), checkRanks("Owners", l.Owners, ranks))
}

// checkSplits names the first fault in the field with the given name.
func checkSplits(field string, splits []int) error {
	const rule = "the splits must rise from 0 to the matrix's size"
	if len(splits) < 2 {
		return fmt.Errorf("%s, but %s has fewer than 2 entries", rule, field)
	}
	if splits[0] != 0 {
		return fmt.Errorf("%s, but %s[0] is %d", rule, field, splits[0])
	}
	for i := 1; i < len(splits); i++ {
		if splits[i] < splits[i-1] {
			return fmt.Errorf("%s, but %s[%d] is %d, after %d", rule, field, i, splits[i], splits[i-1])
		}
	}
	return nil
}
