//go:build linux && !race

package footprint

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

type matrix = cosma.Matrix[float64]

// operands is the matrices of a workload. A redistribution has no b.
type operands struct{ a, b, c *matrix }

// A workload is some calls on matrices.
type workload struct {
	a, b, c layout.Layout
	// calls returns the memory that a plan has reported, if there is a plan.
	calls func(*cosma.Context, operands) (reported int64, err error)
}

func (w workload) newMatrices(ctx *cosma.Context) (m operands, err error) {
	var errA, errB, errC error
	m.a, errA = cosma.NewMatrix[float64](ctx, w.a)
	if w.b != nil {
		m.b, errB = cosma.NewMatrix[float64](ctx, w.b)
	}
	m.c, errC = cosma.NewMatrix[float64](ctx, w.c)
	return m, cmp.Or(errA, errB, errC)
}

var workloads = map[string]workload{
	"small blocks":   cube(1280, 16, multiply),
	"large product":  cube(10240, 32, planOnly),
	"many shapes":    cube(1280, 8, planShapes),
	"single entries": cube(400, 1, planOnly),
	"rows to columns": {
		a:     randomGrid(2000, shape{rows: 2, cols: 2000}, 1),
		c:     randomGrid(2000, shape{rows: 2000, cols: 2}, 2),
		calls: redistribute,
	},
	"unaligned cycles": {
		a:     layout.BlockCyclic{Rows: 4, Cols: 1e6, BlockRows: 1, BlockCols: 1, GridRows: 2, GridCols: 2},
		b:     layout.BlockCyclic{Rows: 1e6, Cols: 4, BlockRows: 2, BlockCols: 1, GridRows: 2, GridCols: 2},
		c:     layout.BlockCyclic{Rows: 4, Cols: 4, BlockRows: 1, BlockCols: 1, GridRows: 2, GridCols: 2},
		calls: multiply,
	},
}

type shape struct{ rows, cols int }

// randomGrid returns a square matrix whose blocks have random owners.
func randomGrid(side int, block shape, seed uint64) (g layout.Grid) {
	for i := 0; i <= side; i += block.rows {
		g.RowSplits = append(g.RowSplits, i)
	}
	for j := 0; j <= side; j += block.cols {
		g.ColSplits = append(g.ColSplits, j)
	}
	random := rand.New(rand.NewPCG(seed, 1))
	g.Owners = make([]int, side/block.rows*(side/block.cols))
	for i := range g.Owners {
		g.Owners[i] = random.IntN(ranks)
	}
	return g
}

func cube(side, block int, calls func(*cosma.Context, operands) (int64, error)) workload {
	square := shape{rows: block, cols: block}
	return workload{a: randomGrid(side, square, 1), b: randomGrid(side, square, 2), c: randomGrid(side, square, 3), calls: calls}
}

func planOnly(ctx *cosma.Context, m operands) (int64, error) {
	plan, err := cosma.PlanFor(ctx, m.a, m.b, m.c)
	return plan.Report().Memory, err
}

// planShapes plans 16 products that differ in k.
func planShapes(ctx *cosma.Context, m operands) (most int64, err error) {
	side, _ := m.c.Dims()
	for k := side - 15; k <= side; k++ {
		reported, err := planOnly(ctx, operands{a: m.a.Sub(0, 0, side, k), b: m.b.Sub(0, 0, k, side), c: m.c})
		if err != nil {
			return 0, err
		}
		most = max(most, reported)
	}
	return most, nil
}

// multiply computes a product whose elements depend on their row, their column, and
// on A's columns meeting the right rows of B.
func multiply(ctx *cosma.Context, m operands) (int64, error) {
	reported, err := planOnly(ctx, m)
	if err != nil {
		return 0, err
	}
	err = cmp.Or(
		m.a.Fill(func(i, l int) float64 { return float64((i + 1) * (l % 7)) }),
		m.b.Fill(func(l, j int) float64 { return float64((j + 1) * (l % 7)) }),
		cosma.Gemm(ctx, 1, m.a, m.b, 0, m.c),
	)
	_, k := m.a.Dims()
	squares := 0
	for l := range k {
		squares += (l % 7) * (l % 7)
	}
	return reported, cmp.Or(err, check(m.c, func(i, j int) float64 { return float64((i + 1) * (j + 1) * squares) }))
}

func redistribute(ctx *cosma.Context, m operands) (int64, error) {
	element := func(i, j int) float64 { return float64(i + j<<16) }
	err := cmp.Or(m.a.Fill(element), cosma.Redistribute(ctx, 1, m.a, 0, m.c))
	if err != nil {
		return 0, err
	}
	return 0, check(m.c, element)
}

func check(m *matrix, want func(i, j int) float64) error {
	for block := range m.Blocks() {
		for j := range block.Cols {
			for i := range block.Rows {
				if block.At(i, j) != want(block.Row+i, block.Col+j) {
					return fmt.Errorf("element (%d, %d) is wrong", block.Row+i, block.Col+j)
				}
			}
		}
	}
	return nil
}
