package layout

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
	return Grid{splits, []int{0, cols}, owners}
}

// ColSlabs gives rank r the next widths[r] whole columns.
func ColSlabs(rows int, widths ...int) Grid {
	splits, owners := slabs(widths)
	return Grid{[]int{0, rows}, splits, owners}
}

func slabs(sizes []int) (splits, owners []int) {
	splits = []int{0}
	for rank, size := range sizes {
		splits, owners = append(splits, splits[rank]+size), append(owners, rank)
	}
	return splits, owners
}

// Single gives the whole matrix to one rank.
func Single(rows, cols, rank int) Grid { return Grid{[]int{0, rows}, []int{0, cols}, []int{rank}} }
