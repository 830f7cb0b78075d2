package run_test

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/engine/run"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/internal/wire"
)

const ranks = 4

// A matrix is block-cyclic, with a cell on each rank at most.
type matrix struct {
	dist.Operand
	cells [ranks][]float64 // by index
	entry func(i, j int) float64
}

func newMatrix(random *rand.Rand, rows, cols int) *matrix {
	down := []int{1, 2, 2, 2, 4}[random.IntN(5)]
	rowAxis := dist.Cyclic(dist.Cycle{Len: rows, Coords: down, Block: 2 + random.IntN(2)})
	colAxis := dist.Cyclic(dist.Cycle{Len: cols, Coords: ranks / down, Block: 2 + random.IntN(2)})
	salt := random.IntN(100)
	m := &matrix{
		Operand: dist.Whole(dist.New(rowAxis, colAxis, []int{0, 1, 2, 3})),
		entry:   func(i, j int) float64 { return float64((salt+i*i+3*j+i*j)%9 - 4) },
	}
	for rank := range ranks {
		m.cells[rank] = make([]float64, 1+m.Elements(m.Dist.OwnedBy(rank)[0]))
	}
	for i := range rows {
		for j := range cols {
			*m.at(i, j) = m.entry(i, j)
		}
	}
	return m
}

func (m *matrix) at(i, j int) *float64 {
	rows, cols := m.Stored()
	row, col := rows.Locate(i), cols.Locate(j)
	cell := dist.Cell{Row: row.Coord, Col: col.Coord}
	stride, _ := m.Dist.Dims(cell)
	return &m.cells[m.Dist.Index(cell)][row.Local.Start+col.Local.Start*stride]
}

func (m *matrix) viewsOf(rank int) map[int]dense.View {
	rows, cols := m.Dist.Dims(m.Dist.OwnedBy(rank)[0])
	return map[int]dense.View{rank: dense.ViewOf(m.cells[rank], rows, cols, max(1, rows))}
}

// A product is C = 2·A·B − 3·C on simulated GPUs. It is far too small for the planner
// to give it ranges or a deep last panel, so its walk is drawn at random.
type product struct {
	plan     *plan.Plan
	matrices [dist.Names]*matrix
	gpus     *sim.Machine
	config   pipeline.Config
}

func newProduct(t *testing.T, seed uint64) *product {
	random := rand.New(rand.NewPCG(seed, 0))
	m, n, k := 4+random.IntN(20), 4+random.IntN(40), 4+random.IntN(20)
	x := &product{
		matrices: [dist.Names]*matrix{newMatrix(random, m, k), newMatrix(random, k, n), newMatrix(random, m, n)},
		gpus:     &sim.Machine{GPUs: ranks, Memory: 1 << 24, Seed: seed},
		// Narrow boxes make the columns come back in several parts.
		config: pipeline.Config{GPU: settings.GPU{TileN: 3 + random.IntN(20)}, Threads: 1, Frugal: true, Sharers: 1},
	}
	paper := machine.OnPaper(machine.Paper{Ranks: ranks, RanksPerNode: 1 + random.IntN(ranks), HasGPUs: true, Sharing: random.IntN(4) > 0})
	grids := [][]string{{""}, {"pm2", "pn2", "pk2"}, {"pm2,pn2", "pn2,pk2", "pk4"}}
	splits := random.IntN(len(grids))
	paper.GPUs.Workers = [][]int{{1}, {0, 3}, {0, 1, 2, 3}}[splits]
	task := plan.Task{
		Operation: plan.Multiply,
		Kind:      dense.Float64,
		A:         x.matrices[dist.A].Operand,
		B:         x.matrices[dist.B].Operand,
		C:         x.matrices[dist.C].Operand,
		Request:   plan.Request{Prefix: grids[splits][random.IntN(len(grids[splits]))]},
	}
	p, err := plan.New(task, plan.Conditions{Machine: &paper, Limit: paper.Limit(0), OnGPU: true, Overlap: true})
	require.NoError(t, err)
	x.plan = p
	if p.Detour != nil {
		p = p.Detour.Product
	}
	p.Steps = dense.MNK{M: 1 + random.IntN(2), N: 1 + random.IntN(2), K: 1 + random.IntN(4)}
	p.Ranges = 2 + random.IntN(7)
	if p.Steps.K > 1 {
		p.Joined = random.IntN(3)
	}
	return x
}

// run returns each rank's error.
func (x *product) run(t *testing.T) (errs [ranks]error) {
	compiler := compile.New(x.plan)
	space := func(bytes int) unsafe.Pointer { return unsafe.Pointer(&make([]float64, 1+bytes/8)[0]) }
	shared := map[int]unsafe.Pointer{} // by node
	for rank, node := range x.plan.Topology.NodeOf {
		shared[node] = space(compiler.Schedule(rank).Workspace[machine.Shared])
	}
	require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
		rank := world.Rank()
		link, err := wire.Open(world)
		require.NoError(t, err)
		conn, err := wire.NewConn(link, slog.Default(), time.Minute)
		require.NoError(t, err)
		device, err := x.gpus.Open(rank)
		require.NoError(t, err)
		gpu := pipeline.New(device, x.config)
		runner := run.NewRunner(conn, 1)
		defer runner.Close()

		s := compiler.Schedule(rank)
		args := run.Arguments{Alpha: 2, Beta: -3, Backend: gpu}
		args.Workspace[machine.Private] = space(s.Workspace[machine.Private])
		args.Workspace[machine.Shared] = shared[x.plan.Topology.NodeOf[rank]]
		for name, m := range x.matrices {
			args.Cells[name] = m.viewsOf(rank)
		}
		_, errs[rank] = runner.Run(s, args)
		return errors.Join(conn.Check("the end", nil), gpu.Close(), conn.Close())
	}))
	return errs
}

func (x *product) wrongEntries() (wrong int) {
	a, b, c := x.matrices[dist.A], x.matrices[dist.B], x.matrices[dist.C]
	for i := range c.Rows {
		for j := range c.Cols {
			sum := -3 * c.entry(i, j)
			for l := range a.Cols {
				sum += 2 * a.entry(i, l) * b.entry(l, j)
			}
			if *c.at(i, j) != sum {
				wrong++
			}
		}
	}
	return wrong
}

func TestRangesAndDeepPanelsGiveTheProduct(t *testing.T) {
	for seed := range uint64(200) {
		x := newProduct(t, seed)
		require.Zero(t, x.run(t), "seed %d", seed)
		require.Zero(t, x.wrongEntries(), "seed %d", seed)
	}
}

func TestAGPUThatFailsAmongRangesHangsNoRank(t *testing.T) {
	cause := errors.New("the GPU fell off the bus")
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			x := newProduct(t, seed)
			worker := x.plan.Assignment.Ranks[0]
			var calls, failing atomic.Int64
			x.gpus.Fail = func(ordinal int, call string) error {
				isWork := call == "Gemm" || call == "Copy"
				if ordinal == worker && isWork && calls.Add(1) == failing.Load() {
					return cause
				}
				return nil
			}
			require.Zero(t, x.run(t))

			// Most failures fall among the last calls, which are those of the last term.
			all := calls.Swap(0)
			failing.Store(max(1, all-int64(seed%12)))
			errs := x.run(t)
			assert.ErrorIs(t, errs[worker], cause)
			assert.NoError(t, errors.Join(slices.Delete(errs[:], worker, worker+1)...))
		})
	}
}
