// Package cases makes seeded random products and redistributions, runs them, and
// checks every rank's arrays against a plain triple loop. It works out who holds
// which element by dealing them one by one, with none of the library's code.
package cases

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// Case is C = Alpha·A·B + Beta·C, or with Move, C = Alpha·A + Beta·C where K = N.
type Case struct {
	Kind        dense.Kind
	M, N, K     int
	Alpha, Beta complex128
	A, B, C     Operand
	Move        bool

	// Nodes, if not nil, holds each rank's node.
	Nodes                []int
	NoSharing, NoOverlap bool
	Memory               int64
	Steps                string
}

// Operand is a view of a matrix.
type Operand struct {
	// Layout is nil for the plan's own.
	Layout   layout.Layout
	RowMajor bool
	Padding  int
	// Row and Col place the block, to which Op is applied.
	Row, Col int
	Op       dense.Op
	OnDevice bool
}

// Random returns the case of a seed, for a number of ranks.
func Random(seed uint64, ranks int) Case {
	r := source{rand.New(rand.NewPCG(seed, uint64(ranks))), ranks}
	c := Case{
		Kind: dense.Float32 + dense.Kind(r.IntN(4)), M: r.size(), N: r.size(), K: r.size(),
		Alpha: pick(r, 1, 1, -2+1i, 3, 3, 3, 0), Beta: pick[complex128](r, 0, 0, 1, -3+2i),
		Move: r.oneIn(5), NoSharing: r.oneIn(3), NoOverlap: r.oneIn(5),
	}
	if nodes := r.IntN(4); nodes > 0 {
		for range ranks {
			c.Nodes = append(c.Nodes, r.IntN(nodes+1))
		}
	}
	if c.Move {
		c.K = c.N
	}
	native := !c.Move && r.oneIn(3)
	if !native || r.oneIn(6) {
		c.A = r.operand(c.M, c.K)
	}
	if !native || r.oneIn(6) {
		c.B = r.operand(c.K, c.N)
	}
	if !native || r.oneIn(6) {
		if c.C = r.operand(c.M, c.N); r.oneIn(2) {
			c.C = r.placed(c.M, c.N, dense.NoTrans)
		}
	}
	if r.oneIn(4) {
		c.align()
	}
	if !c.Move && !r.oneIn(3) {
		c.Steps = r.steps(c.M, c.N, c.K) // products this small would get one rank
	}
	if r.oneIn(4) {
		c.Memory = int64(2048 + (c.M*c.K+c.K*c.N+c.M*c.N)*c.Kind.Size()*(1+r.IntN(2*ranks+2))/ranks)
	}
	return c
}

// align gives the block-cyclic operands one square grid and block size, as ScaLAPACK programs do.
func (c *Case) align() {
	side := 0
	for _, o := range []*Operand{&c.A, &c.B, &c.C} {
		if l, ok := o.Layout.(layout.BlockCyclic); ok {
			side = cmp.Or(side, int(math.Sqrt(float64(l.GridRows*l.GridCols))))
			o.Layout = layout.BlockCyclic{
				Rows: l.Rows, Cols: l.Cols, BlockRows: 2, BlockCols: 2, GridRows: side, GridCols: side,
				SourceRow: l.SourceRow % side, SourceCol: l.SourceCol % side,
			}
		}
	}
}

type source struct {
	*rand.Rand
	ranks int
}

func (r source) oneIn(n int) bool { return r.IntN(n) == 0 }

func pick[V any](r source, values ...V) V { return values[r.IntN(len(values))] }

func (r source) size() int {
	if r.oneIn(30) {
		return 0
	}
	return 1 + r.IntN(pick(r, 4, 20, 20, 50))
}

func (r source) operand(rows, cols int) Operand {
	return r.placed(rows, cols, pick(r, dense.NoTrans, dense.Trans, dense.ConjTrans))
}

// placed returns an operand that is rows×cols after the op.
func (r source) placed(rows, cols int, op dense.Op) Operand {
	o := Operand{Op: op, RowMajor: r.oneIn(3), Padding: r.IntN(3)}
	if rows, cols = dense.Orient(op, rows, cols); r.oneIn(2) {
		o.Row, o.Col = r.IntN(9), r.IntN(9)
		rows, cols = o.Row+rows+r.IntN(5), o.Col+cols+r.IntN(5)
	}
	switch r.IntN(8) {
	case 0:
		o.Layout = layout.Single(rows, cols, r.IntN(r.ranks))
	case 1:
		o.Layout = layout.RowSlabs(cols, differences(r.splits(rows, r.ranks))...)
	case 2:
		o.Layout = layout.ColSlabs(rows, differences(r.splits(cols, r.ranks))...)
	case 3:
		g := layout.Grid{RowSplits: r.splits(rows, 1+r.IntN(5)), ColSplits: r.splits(cols, 1+r.IntN(5))}
		for range (len(g.RowSplits) - 1) * (len(g.ColSplits) - 1) {
			g.Owners = append(g.Owners, r.IntN(r.ranks))
		}
		o.Layout = g
	default:
		o.Layout = r.blockCyclic(rows, cols)
	}
	return o
}

func (r source) splits(n, parts int) []int {
	splits := []int{0, n}
	for range parts - 1 {
		splits = append(splits, r.IntN(n+1))
	}
	slices.Sort(splits)
	return splits
}

func differences(splits []int) (sizes []int) {
	for i := range splits[1:] {
		sizes = append(sizes, splits[i+1]-splits[i])
	}
	return sizes
}

func (r source) blockCyclic(rows, cols int) layout.BlockCyclic {
	block := func() int { return pick(r, 1, 2, 3, 5, 8, 100) }
	l := layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: block(), BlockCols: block(), GridRows: 1 + r.IntN(min(r.ranks, 8))}
	l.GridCols = pick(r, r.ranks/l.GridRows, 1+r.IntN(r.ranks/l.GridRows))
	l.SourceRow, l.SourceCol = r.IntN(l.GridRows), r.IntN(l.GridCols)
	if r.oneIn(2) {
		l.FirstRows, l.FirstCols = block(), block()
	}
	if r.oneIn(6) {
		l.SourceRow = layout.Replicated
	}
	if r.oneIn(6) {
		l.SourceCol = layout.Replicated
	}
	if r.oneIn(2) {
		l.Ranks = r.Perm(r.ranks)[:l.GridRows*l.GridCols]
	}
	return l
}

func (r source) steps(sizes ...int) (steps string) {
	ranks := r.ranks
	for _, d := range r.Perm(3) {
		size := max(1, sizes[d])
		parallel := 1 + r.IntN(min(size, ranks, 5))
		sequential := 1 + r.IntN(min(size/parallel, pick(r, 1, 3, 5)))
		steps, ranks = steps+fmt.Sprintf("p%c%d,s%[1]c%[3]d,", "mnk"[d], parallel, sequential), ranks/parallel
	}
	return steps
}
