// Package cases makes seeded random calls of every routine, runs them, and
// checks every rank's arrays against a plain triple loop. It works out who holds
// which element by dealing them one by one, with none of the library's code.
package cases

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gocosma/gocosma/cosma"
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
	// Routine, if it has a name, is called in their place.
	Routine Routine
	// Toolkit, if not empty, asks instead for all that a matrix can do without a plan, on A
	// and with C as a second operand. It is a path for a file.
	Toolkit string

	// Nodes, if not nil, holds each rank's node.
	Nodes                []int
	NoSharing, NoOverlap bool
	Memory               int64
	Steps                string
	// LinkRate and FlopRate, if not 0, mislead the planner into treating a small product as a large one.
	LinkRate, FlopRate float64

	// OnPlan, if not nil, is shown the plan of a product on every rank.
	OnPlan func(cosma.Report)
	// AfterCall, if not nil, is shown the statistics of the call on every rank.
	AfterCall func(cosma.Stats)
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

// Random returns the case of a seed, for a number of ranks. A change in the order
// of its draws gives every seed another case.
func Random(seed uint64, ranks int) Case {
	r := source{Rand: rand.New(rand.NewPCG(seed, uint64(ranks))), ranks: ranks}
	c := Case{
		Kind:      pick(r, dense.Float32, dense.Float64, dense.Complex64, dense.Complex128),
		M:         r.size(),
		N:         r.size(),
		K:         r.size(),
		Alpha:     pick(r, 1, 1, -2+1i, 3, 3, 3, 0),
		Beta:      pick[complex128](r, 0, 0, 1, -3+2i),
		Move:      r.oneIn(5),
		NoSharing: r.oneIn(3),
		NoOverlap: r.oneIn(5),
	}
	lastNode := r.IntN(4)
	if lastNode > 0 {
		for range ranks {
			c.Nodes = append(c.Nodes, r.IntN(lastNode+1))
		}
	}
	if c.Move {
		c.K = c.N
	}
	native := !c.Move && r.oneIn(3) // most operands keep the plan's own layout
	if !native || r.oneIn(6) {
		c.A = r.operand(c.M, c.K)
	}
	if !native || r.oneIn(6) {
		c.B = r.operand(c.K, c.N)
	}
	if !native || r.oneIn(6) {
		c.C = r.operand(c.M, c.N)
		if r.oneIn(2) {
			c.C = r.placed(c.M, c.N, dense.NoTrans)
		}
	}
	if r.oneIn(4) {
		c.align()
	}
	if !c.Move && !r.oneIn(3) {
		c.Steps = r.steps(c.M, c.N, c.K) // without them, products this small would get one rank
	}
	if r.oneIn(4) {
		// The cap is from one rank's share of the matrices to over twice their whole size.
		bytes := (c.M*c.K + c.K*c.N + c.M*c.N) * c.Kind.Size()
		shares := 1 + r.IntN(2*ranks+2)
		c.Memory = int64(2048 + bytes*shares/ranks)
	}
	if !r.oneIn(3) {
		c.LinkRate = pick(r, 1e3, 1e4, 1e6, 1e15)
		c.FlopRate = pick(r, 1e3, 1e4, 1e6, 1e15)
	}
	if r.oneIn(4) {
		c.Nodes = r.Perm(ranks)
	}
	return c
}

// align gives the block-cyclic operands one square grid and block size, as ScaLAPACK programs do.
func (c *Case) align() {
	side := 0
	for _, o := range []*Operand{&c.A, &c.B, &c.C} {
		l, ok := o.Layout.(layout.BlockCyclic)
		if !ok {
			continue
		}
		if side == 0 { // the first of them decides
			side = int(math.Sqrt(float64(l.GridRows * l.GridCols)))
		}
		o.Layout = layout.BlockCyclic{
			Rows: l.Rows, Cols: l.Cols,
			BlockRows: 2, BlockCols: 2,
			GridRows: side, GridCols: side,
			SourceRow: l.SourceRow % side, SourceCol: l.SourceCol % side,
		}
	}
}

// source draws the parts of a case for a number of ranks.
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
	rows, cols = dense.Orient(op, rows, cols)
	if r.oneIn(2) { // it is a block of a larger matrix
		o.Row, o.Col = r.IntN(9), r.IntN(9)
		rows += o.Row + r.IntN(5)
		cols += o.Col + r.IntN(5)
	}
	switch r.IntN(8) {
	case 0:
		o.Layout = layout.Single(rows, cols, r.IntN(r.ranks))
	case 1:
		o.Layout = layout.RowSlabs(cols, differences(r.splits(rows, r.ranks))...)
	case 2:
		o.Layout = layout.ColSlabs(rows, differences(r.splits(cols, r.ranks))...)
	case 3:
		o.Layout = r.grid(rows, cols)
	default:
		o.Layout = r.blockCyclic(rows, cols)
	}
	return o
}

func (r source) grid(rows, cols int) layout.Grid {
	blockRows := 1 + r.IntN(5)
	rowSplits := r.splits(rows, blockRows)
	blockCols := 1 + r.IntN(5)
	colSplits := r.splits(cols, blockCols)
	var owners []int
	for range blockRows * blockCols {
		owners = append(owners, r.IntN(r.ranks))
	}
	return layout.Grid{RowSplits: rowSplits, ColSplits: colSplits, Owners: owners}
}

// splits returns the bounds of some parts of n indices, such as 0, 4, 4, 10 for three parts of 10.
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
	l := layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: block(), BlockCols: block()}
	l.GridRows = 1 + r.IntN(min(r.ranks, 8))
	mostCols := r.ranks / l.GridRows
	l.GridCols = pick(r, mostCols, 1+r.IntN(mostCols))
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

// steps returns a parallel and a sequential step for each dimension, such as
// "pk2,sk1,pm3,sm2,pn1,sn5,".
func (r source) steps(m, n, k int) (steps string) {
	dimensions := []struct {
		name string
		size int
	}{{name: "m", size: m}, {name: "n", size: n}, {name: "k", size: k}}
	ranksLeft := r.ranks
	for _, i := range r.Perm(len(dimensions)) {
		d := dimensions[i]
		size := max(1, d.size)
		parallel := 1 + r.IntN(min(size, ranksLeft, 5))
		mostSequential := min(size/parallel, pick(r, 1, 3, 5))
		sequential := 1 + r.IntN(mostSequential)
		steps += fmt.Sprintf("p%s%d,s%s%d,", d.name, parallel, d.name, sequential)
		ranksLeft /= parallel
	}
	return steps
}
