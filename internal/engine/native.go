package engine

import (
	"github.com/gocosma/gocosma/internal/dense"
)

// Native returns the distributions of A, B and C in which an even assignment
// moves least. The bricks that use a block own equal parts of it: rows of A, and
// columns of B and C. So every panel of k draws evenly on them.
//
// Crews, if not nil, lists for each working rank the ranks that it computes
// for, itself included; they divide its part. With sharing, the adjacent parts
// of a block on one node are one array, which BLAS reads in place.
func Native(m, n, k int, a *Assignment, crews map[int][]int, cluster Cluster) (dists [operands]*Distribution) {
	size, grid, crew := coord{m, n, k}, coordOf(a.Grid), 1
	for _, rank := range a.Ranks {
		crew = max(crew, len(crews[rank]))
	}
	for x, e := range edges {
		// Build A as it is, and the others transposed, so that it is the rows that are divided.
		op := [operands]dense.Op{opB: dense.Trans, opC: dense.Trans}[x]
		divided, other := dense.Orient(op, e[0].dim, e[1].dim)
		across := dimM + dimN + dimK - divided - other
		fine := SplitAxis(nestedSplits(size[divided], grid[divided], grid[across], crew))
		coarse := SplitAxis(nestedSplits(size[other], grid[other], 1, 1))
		rows, cols := dense.Orient(op, fine, coarse)

		owners, arrays, array := make([]int, fine.Classes*coarse.Classes), []int(nil), 0
		// What only its owner touches is better off in private memory, which is not rationed.
		if cluster.Sharing && (crew > 1 || x != opC && grid[across] > 1) {
			arrays = make([]int, len(owners))
		}
		for j := range coarse.Classes {
			node := -1
			for i := range fine.Classes {
				var brick coord
				brick[divided], brick[across], brick[other] = i/crew/grid[across], i/crew%grid[across], j
				owner := a.rank(brick)
				if members := crews[owner]; members != nil {
					owner = members[i%crew*len(members)/crew]
				}
				if i%(crew*grid[across]) == 0 || cluster.Nodes[owner] != node {
					array, node = array+1, cluster.Nodes[owner]
				}
				row, col := dense.Orient(op, i, j)
				if owners[row*cols.Classes+col] = owner; arrays != nil {
					arrays[row*cols.Classes+col] = array
				}
			}
		}
		dists[x] = NewDistribution(rows, cols, owners, arrays)
	}
	return dists
}

// nestedSplits divides n into even parts, each of those again, and so on.
func nestedSplits(n int, counts ...int) []int {
	splits := []int{0, n}
	for _, count := range counts {
		finer := make([]int, 0, (len(splits)-1)*count+1)
		for i, from := range splits[:len(splits)-1] {
			for part := range count {
				finer = append(finer, from+evenSplit(splits[i+1]-from, count, part))
			}
		}
		splits = append(finer, n)
	}
	return splits
}

// Storage is where the cells that a rank can see lie in one allocation.
type Storage struct {
	// Elements is the size of the allocation.
	Elements int
	cells    map[Cell]placement
}

type placement struct {
	offset, stride int
	array          span // the elements of the array that the cell is part of
}

// Store lays out a rank's cells or, for a distribution with Arrays, its node's.
func (d *Distribution) Store(rank int, nodes []int) Storage {
	type box struct {
		first, last Cell
		cells       []Cell
	}
	var boxes []*box
	byArray := map[int]*box{}
	for cell, owner := range d.All() {
		switch {
		case d.Arrays == nil && owner == rank:
			boxes = append(boxes, &box{cell, cell, []Cell{cell}})
		case d.Arrays != nil && nodes[owner] == nodes[rank]:
			b := byArray[d.Arrays[d.Index(cell)]]
			if b == nil {
				b = &box{first: cell}
				boxes, byArray[d.Arrays[d.Index(cell)]] = append(boxes, b), b
			}
			b.last, b.cells = cell, append(b.cells, cell)
		}
	}
	s := Storage{cells: map[Cell]placement{}}
	for _, b := range boxes {
		i, j := d.distance(b.first, b.last)
		rows, cols := d.Dims(b.last)
		stride := max(1, i+rows)
		array := span{start: s.Elements, len: (i + rows) * (j + cols)}
		for _, cell := range b.cells {
			i, j := d.distance(b.first, cell)
			s.cells[cell] = placement{offset: array.start + i + j*stride, stride: stride, array: array}
		}
		const alignment = 64
		s.Elements += (array.len + alignment - 1) / alignment * alignment
	}
	return s
}

// distance returns the rows and columns from the start of one cell to that of
// another in the same array.
func (d *Distribution) distance(from, to Cell) (rows, cols int) {
	if from == to {
		return 0, 0
	}
	return d.Rows.Splits[to.Row] - d.Rows.Splits[from.Row], d.Cols.Splits[to.Col] - d.Cols.Splits[from.Col]
}

// Views returns the cells, by Index, within an allocation that starts at base.
func (s Storage) Views(d *Distribution, base dense.View) []dense.View {
	views := make([]dense.View, d.Cells())
	for cell, p := range s.cells {
		rows, cols := d.Dims(cell)
		v := base.Sub(p.offset, 0, rows, cols)
		v.Stride = p.stride
		views[d.Index(cell)] = v
	}
	return views
}
