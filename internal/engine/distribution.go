package engine

import (
	"iter"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
)

// Axis deals the rows or the columns of a matrix to classes. Each class numbers
// its own indices from 0, in order.
type Axis struct {
	Len, Classes int
	// Splits, if not nil, gives class c the indices from Splits[c] to Splits[c+1].
	Splits []int
	// Otherwise blocks go round the classes: First indices to class Source, and
	// Block to each next one.
	First, Block, Source int
	// Copies is how many ranks hold each class, along this axis.
	Copies int
}

// SplitAxis returns the axis whose classes lie between the given splits.
func SplitAxis(splits []int) Axis {
	return Axis{Len: splits[len(splits)-1], Classes: len(splits) - 1, Splits: splits, Copies: 1}
}

func (a *Axis) isCyclic() bool { return a.Splits == nil && a.Classes > 1 }

// Stretch is Len consecutive indices of one class.
type Stretch struct{ Class, Local, Len int }

// at returns the longest stretch that starts at index i.
func (a *Axis) at(i int) Stretch {
	switch {
	case a.Splits != nil:
		next, _ := slices.BinarySearch(a.Splits, i+1)
		return Stretch{next - 1, i - a.Splits[next-1], a.Splits[next] - i}
	case a.Classes == 1:
		return Stretch{0, i, a.Len - i}
	case i < a.First:
		return Stretch{a.Source, i, a.First - i}
	}
	block, within := (i-a.First)/a.Block+1, (i-a.First)%a.Block
	s := Stretch{(a.Source + block) % a.Classes, block/a.Classes*a.Block + within, a.Block - within}
	if s.Class == a.Source {
		s.Local += a.First - a.Block
	}
	return s
}

// Below returns how many indices of a class are less than i.
func (a *Axis) Below(class, i int) int {
	if a.Splits != nil {
		return max(0, min(i, a.Splits[class+1])-a.Splits[class])
	}
	// Pad the first block to a full one, or trim it, and count whole rounds.
	turn, pad := (class-a.Source+a.Classes)%a.Classes, a.Block-a.First
	if i <= a.First {
		if turn == 0 {
			return i
		}
		return 0
	}
	blocks := (i + pad) / a.Block
	n := blocks / a.Classes * a.Block
	if turn < blocks%a.Classes {
		n += a.Block
	} else if turn == blocks%a.Classes {
		n += (i + pad) % a.Block
	}
	if turn == 0 {
		n -= pad
	}
	return n
}

// Size returns the number of indices in a class.
func (a *Axis) Size(class int) int { return a.Below(class, a.Len) }

// Range is Len indices of an axis, from From.
type Range struct {
	*Axis
	From, Len int
}

// Of yields the stretches of one class in r, each with its position in r.
func (r Range) Of(class int) iter.Seq2[int, Stretch] {
	return func(yield func(int, Stretch) bool) {
		i := 0
		if r.Splits != nil {
			i = max(0, r.Splits[class]-r.From)
		}
		for left := r.local(class).len; left > 0; {
			s := r.at(r.From + i)
			if s.Class == class {
				s.Len = min(s.Len, left)
				if left -= s.Len; !yield(i, s) {
					return
				}
			}
			i += s.Len
		}
	}
}

// local returns the indices of a class that lie in r, in its own numbering.
func (r Range) local(class int) span {
	from := r.Below(class, r.From)
	return span{from, r.Below(class, r.From+r.Len) - from}
}

// Distribution says who holds what of a matrix. A cell is a class of rows and a
// class of columns, and is stored as one column-major array.
type Distribution struct {
	Rows, Cols Axis
	// Owners is a row-major table of ranks, with a row for every copy of every
	// class of rows, and likewise for the columns.
	Owners []int
	// Arrays, if not nil, numbers for each cell the array that it is part of.
	// Such an array lies in memory shared on its owners' node, and holds
	// adjacent cells side by side, as they are in the matrix.
	Arrays []int
	// Key digests all of the above.
	Key digest.Hash
}

// NewDistribution returns a distribution with its Key.
func NewDistribution(rows, cols Axis, owners, arrays []int) *Distribution {
	var key digest.Hash
	for _, a := range []Axis{rows, cols} {
		key = key.Ints(a.Len, a.Classes, a.First, a.Block, a.Source, a.Copies).Ints(a.Splits...)
	}
	return &Distribution{rows, cols, owners, arrays, key.Ints(owners...).Ints(arrays...)}
}

// Transposed returns the distribution of the transpose of a private matrix.
func (d *Distribution) Transposed() *Distribution {
	width := d.Cols.Classes * d.Cols.Copies
	height, owners := len(d.Owners)/width, make([]int, len(d.Owners))
	for i, rank := range d.Owners {
		owners[i%width*height+i/width] = rank
	}
	return NewDistribution(d.Cols, d.Rows, owners, nil)
}

// Cell names a cell by its classes.
type Cell struct{ Row, Col int }

// Index returns the position of a cell in row-major order.
func (d *Distribution) Index(c Cell) int { return c.Row*d.Cols.Classes + c.Col }

// Cells returns the number of cells.
func (d *Distribution) Cells() int { return d.Rows.Classes * d.Cols.Classes }

// Dims returns the size of a cell.
func (d *Distribution) Dims(c Cell) (rows, cols int) { return d.Rows.Size(c.Row), d.Cols.Size(c.Col) }

func (d *Distribution) copies() int { return d.Rows.Copies * d.Cols.Copies }

// Owner returns the rank that holds one copy of a cell.
func (d *Distribution) Owner(c Cell, copy int) int {
	row, col := c.Row*d.Rows.Copies+copy/d.Cols.Copies, c.Col*d.Cols.Copies+copy%d.Cols.Copies
	return d.Owners[row*d.Cols.Classes*d.Cols.Copies+col]
}

// All yields every copy of every cell with its owner, in row-major order.
func (d *Distribution) All() iter.Seq2[Cell, int] {
	return func(yield func(Cell, int) bool) {
		width := d.Cols.Classes * d.Cols.Copies
		for i, rank := range d.Owners {
			if !yield(Cell{i / width / d.Rows.Copies, i % width / d.Cols.Copies}, rank) {
				return
			}
		}
	}
}

// OwnedBy returns a rank's cells, in row-major order.
func (d *Distribution) OwnedBy(rank int) (cells []Cell) {
	for cell, owner := range d.All() {
		if owner == rank {
			cells = append(cells, cell)
		}
	}
	return cells
}

// Operand is Op applied to a block of a distributed matrix.
type Operand struct {
	Dist *Distribution
	// Row, Col, Rows and Cols place the block in the matrix, before Op.
	Row, Col, Rows, Cols int
	Op                   dense.Op
	OnDevice             bool
}

// Dims returns the size of the operand, after Op.
func (o Operand) Dims() (rows, cols int) { return dense.Orient(o.Op, o.Rows, o.Cols) }

// Stored returns the block's rows and columns before Op.
func (o Operand) Stored() (rows, cols Range) {
	return Range{&o.Dist.Rows, o.Row, o.Rows}, Range{&o.Dist.Cols, o.Col, o.Cols}
}

// ranges returns the operand's rows and columns after Op.
func (o Operand) ranges() (rows, cols Range) {
	rows, cols = o.Stored()
	return dense.Orient(o.Op, rows, cols)
}

// Part returns what lies in the operand of a cell that is stored in v.
func (o Operand) Part(c Cell, v dense.View) dense.View {
	rows, cols := o.Stored()
	r, s := rows.local(c.Row), cols.local(c.Col)
	return v.Sub(r.start, s.start, r.len, s.len)
}

// Elements returns how many elements of a cell lie in the operand.
func (o Operand) Elements(c Cell) int {
	rows, cols := o.Stored()
	return rows.local(c.Row).len * cols.local(c.Col).len
}

// Key digests the operand.
func (o Operand) Key() digest.Hash {
	key := o.Dist.Key.Ints(o.Row, o.Col, o.Rows, o.Cols, int(o.Op))
	if o.OnDevice {
		return key.Int(1)
	}
	return key
}
