package cosma_test

import (
	"math"
	"os/exec"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/layout"
	"github.com/gocosma/gocosma/strategy"
)

func wave(i, j int) float64 { return math.Sin(float64(3*i + 7*j + i*j)) }

func TestTheTransportCarriesWhatThePlanSays(t *testing.T) {
	for _, layouts := range [][3]layout.Layout{{}, {
		layout.BlockCyclic{Rows: 60, Cols: 48, BlockRows: 5, BlockCols: 7, GridRows: 2, GridCols: 4},
		layout.RowSlabs(36, 20, 0, 28), layout.Single(60, 36, 5),
	}} {
		var carried, counted, planned atomic.Int64
		require.NoError(t, comm.Run(8, func(world comm.Comm) error {
			watched := &spy{}
			ctx, err := cosma.New(wire.Tap(world, watched.tap), cpuWith(cosma.WithSharedMemory(false))...)
			require.NoError(t, err)
			steps := cosma.WithSteps("pm2,pn2,pk2,sm3,sk2")
			plan, a, b, c := native[float32](t, ctx, 60, 36, 48, steps)
			if layouts[0] != nil {
				a, b, c = matrix[float32](t, ctx, layouts[0]), matrix[float32](t, ctx, layouts[1]), matrix[float32](t, ctx, layouts[2])
				plan, err = cosma.PlanFor(ctx, a, b, c, steps)
				require.NoError(t, err)
			} else {
				assert.Equal(t, float64(60*48+48*36*3+60*36)/8, plan.Report().Words)
			}
			require.NoError(t, plan.Multiply(1, a, b, 0, c))
			assert.Equal(t, plan.Report().Words*8*4, float64(plan.Report().MessageBytes))
			carried.Add(watched.sent)
			counted.Add(ctx.Last().BytesReceived)
			planned.Store(plan.Report().MessageBytes)
			return ctx.Close()
		}))
		assert.Equal(t, [2]int64{planned.Load(), planned.Load()}, [2]int64{carried.Load(), counted.Load()})
	}
}

func matrix[T layout.Scalar](t *testing.T, ctx *cosma.Context, l layout.Layout) *cosma.Matrix[T] {
	m, err := cosma.NewMatrix[T](ctx, l)
	require.NoError(t, err)
	return m
}

func TestAPanelReachesANodeOnce(t *testing.T) {
	const size = 512
	for _, nodes := range [][]string{{"a", "b", "a", "b", "a", "b", "a", "b"}, {"a", "a", "b", "b", "b", "b", "b", "b"}} {
		require.NoError(t, comm.Run(len(nodes), func(world comm.Comm) error {
			ctx, err := cosma.New(world, cpuWith(cosma.WithNode(nodes[world.Rank()]))...)
			require.NoError(t, err)
			plan, err := cosma.NewPlan[float32](ctx, size, size, size)
			require.NoError(t, err)
			assert.Equal(t, 8, plan.Report().RanksUsed())
			assert.Equal(t, int64(4*size*size), plan.Report().MessageBytes, "two nodes exchange one matrix")
			assert.Equal(t, 2, ctx.Info().Nodes)
			return ctx.Close()
		}))
	}
}

func TestALargeOperandStaysWhereItLies(t *testing.T) {
	eachRank(t, 4, cpuWith(cosma.WithSharedMemory(false)), func(ctx *cosma.Context) {
		tall := matrix[complex64](t, ctx, layout.RowSlabs(16, 9000, 11000, 10000, 10000))
		plan, err := cosma.PlanFor(ctx, tall.H(), tall, matrix[complex64](t, ctx, layout.Single(16, 16, 0)))
		require.NoError(t, err)
		assert.Equal(t, int64(3*16*16*8), plan.Report().MessageBytes, "only the parts of C move")

		cyclic := func(rows, cols int) *cosma.Matrix[float32] {
			return matrix[float32](t, ctx, layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: 1, BlockCols: 1, GridRows: 2, GridCols: 2})
		}
		update, err := cosma.PlanFor(ctx, cyclic(8000, 32), cyclic(32, 8000), cyclic(8000, 8000))
		require.NoError(t, err)
		assert.Equal(t, int64(2*8000*32*4), update.Report().MessageBytes, "C does not move")
	})
}

func TestTheSamePlanGivesTheSameBits(t *testing.T) {
	var first []float64
	for run := range 6 {
		eachRank(t, 8, cpuWith(cosma.WithSharedMemory(run%2 == 0)), func(ctx *cosma.Context) {
			plan, a, b, c := native[float64](t, ctx, 40, 40, 400, cosma.WithSteps("pk8,sn2"))
			require.NoError(t, a.Fill(wave))
			require.NoError(t, b.Fill(wave))
			require.NoError(t, plan.Multiply(0.3, a, b, 0, c))
			if whole, err := c.Gather(0); assert.NoError(t, err) && ctx.Rank() == 0 {
				if first == nil {
					first = whole.Data
				}
				assert.True(t, slices.Equal(first, whole.Data))
			}
		})
	}
}

func TestAResultFeedsBack(t *testing.T) {
	x := mat.NewDense(30, 30, nil)
	x.Apply(func(i, j int, _ float64) float64 { return wave(i, j) }, x)
	var want mat.Dense
	want.Product(x, x, x.T())
	eachRank(t, 6, onCPU, func(ctx *cosma.Context) {
		plan, a, b, c := native[float64](t, ctx, 30, 30, 30, cosma.WithSteps("pm3,pk2"))
		require.NoError(t, a.Scatter(2, layout.FromDense(x)))
		require.NoError(t, plan.Multiply(1, a, a, 0, c))
		require.NoError(t, plan.Multiply(1, c, a.T(), 0, b))
		if whole, err := b.Gather(5); assert.NoError(t, err) && ctx.Rank() == 5 {
			assert.True(t, mat.EqualApprox(&want, layout.ToDense(whole), 1e-12))
		}
	})
}

func TestBlocksCoverAViewOnce(t *testing.T) {
	var seen atomic.Int64
	eachRank(t, 6, onCPU, func(ctx *cosma.Context) {
		m := matrix[float64](t, ctx, layout.BlockCyclic{Rows: 20, Cols: 17, BlockRows: 3, BlockCols: 2, FirstRows: 7, GridRows: 2, GridCols: 3, SourceCol: 1})
		require.NoError(t, m.Fill(wave))
		for b := range m.Sub(2, 1, 15, 13).T().Sub(1, 0, 11, 14).Blocks() {
			for i := range b.Rows * b.Cols {
				assert.Equal(t, wave(2+b.Col+i/b.Rows, 2+b.Row+i%b.Rows), b.At(i%b.Rows, i/b.Rows))
				seen.Add(1)
			}
		}
	})
	assert.Equal(t, int64(11*14), seen.Load())
}

func TestACapIsMetWithSteps(t *testing.T) {
	const limit = 3 * 8 * 256 * 256 / 8 * 5 / 4
	eachRank(t, 8, cpuWith(cosma.WithMemory(limit), cosma.WithSharedMemory(false)), func(ctx *cosma.Context) {
		plan, err := cosma.NewPlan[float64](ctx, 256, 256, 256)
		require.NoError(t, err)
		assert.LessOrEqual(t, plan.Report().Memory, int64(limit))
		assert.NotEqual(t, strategy.Split{M: 1, N: 1, K: 1}, plan.Report().Sequential)
	})
}

func TestARepeatedMultiplyAllocatesNothing(t *testing.T) {
	testenv.EachMPI(t, func(t *testing.T, launcher func(testing.TB) testenv.Launcher) {
		onMPI(t, launcher, 4, func(world comm.Comm) {
			for _, shared := range []bool{true, false} {
				ctx, err := cosma.New(world, cpuWith(cosma.WithSharedMemory(shared))...)
				require.NoError(t, err)
				plan, a, b, c := native[complex128](t, ctx, 64, 64, 64, cosma.WithSteps("pn2,pk2,sk2,sm2"))
				multiply := func() {
					if err := plan.Multiply(1, a, b.H(), 1i, c); err != nil {
						t.Error(err)
					}
				}
				assert.Zero(t, testing.AllocsPerRun(20, multiply))
				require.NoError(t, ctx.Close())
			}
		})
	})
}

func TestSmallSharedMemoryFallsBackToMessages(t *testing.T) {
	if runtime.GOOS != "linux" || exec.Command("unshare", "--mount", "true").Run() != nil {
		testenv.Missing(t, "the right to make a mount namespace")
	}
	miniapp, mpirun := testenv.Build(t, "../miniapp"), testenv.OpenMPI(t)
	cmd := mpirun.Command(t, 4, []string{"OMPI_MCA_btl_vader_backing_directory=" + t.TempDir()}, miniapp, "-m", "1500", "-n", "1500", "-k", "1500", "-r", "1", "--test")
	cmd.Args = append([]string{"unshare", "--mount", "sh", "-c", `mount -t tmpfs -o size=24m tmpfs /dev/shm && exec "$@"`, "sh"}, cmd.Args...)
	cmd.Path = testenv.Program(t, "unshare")
	output := testenv.Output(t, cmd)
	assert.Contains(t, output, "ranks send messages instead")
	assert.Contains(t, output, "/dev/shm has")
	assert.Contains(t, output, "passed")
}

func TestSharedMemoryAcrossProcesses(t *testing.T) {
	onMPI(t, testenv.OpenMPI, 3, func(world comm.Comm) {
		ctx, err := cosma.New(world, onCPU...)
		require.NoError(t, err)
		require.NoError(t, cases.Case{Kind: dense.Float32, M: 700, N: 9, K: 900, Alpha: 1, Steps: "pn3"}.RunOn(ctx))
		assert.Equal(t, "on", ctx.Info().SharedMemory)
		require.NoError(t, ctx.Close())
	})
}

func TestPanelsOfALoneOwnerAreRelayed(t *testing.T) {
	for _, c := range []cases.Case{
		{Steps: "pn4,pm4,sk5", NoSharing: true},
		{Steps: "pn16,sk4,sm2", NoSharing: true, NoOverlap: true},
		{Steps: "pn16,sk7", Nodes: []int{0, 0, 1, 1, 1, 2, 3, 3, 4, 4, 4, 4, 5, 6, 6, 0}},
	} {
		c.Kind, c.M, c.N, c.K, c.Alpha = dense.Complex64, 21, 34, 23, 1
		c.A = cases.Operand{Layout: layout.Single(c.K, c.M, 9), Op: dense.ConjTrans, RowMajor: true}
		c.B, c.C = cases.Operand{Layout: layout.Single(c.K, c.N, 0)}, cases.Operand{Layout: layout.Single(c.M, c.N, 3)}
		runCase(t, c, 16, onCPU...)
	}
}

func TestTinyAndCountlessBlocksArePlanned(t *testing.T) {
	const rows, limit = 1 << 21, 9 << 20 // the matrix has 8 MiB on each rank, and counts once
	eachRank(t, 2, cpuWith(cosma.WithMemory(limit)), func(ctx *cosma.Context) {
		tall := matrix[float32](t, ctx, layout.BlockCyclic{Rows: rows, Cols: 2, BlockRows: 1, BlockCols: 1, GridRows: 2, GridCols: 1})
		gram := matrix[float32](t, ctx, layout.Single(2, 2, 0))
		assert.NoError(t, cosma.Gemm(ctx, 1, tall.T(), tall, 0, gram))
		assert.LessOrEqual(t, ctx.Last().BytesSent, int64(16))
	})
	eachRank(t, 1, onCPU, func(ctx *cosma.Context) {
		const side = 150
		l := layout.Grid{Owners: make([]int, side*side)}
		var from, to []layout.Array[float64]
		for i := range side + 1 {
			l.RowSplits, l.ColSplits = append(l.RowSplits, i), append(l.ColSplits, i)
		}
		for i := range side * side {
			from, to = append(from, layout.Array[float64]{Data: []float64{float64(i)}}), append(to, layout.Array[float64]{Data: []float64{0}})
		}
		assert.NoError(t, cosma.Redistribute(ctx, 1, cosma.Wrap(ctx, l, from...).T(), 0, cosma.Wrap(ctx, l, to...)))
		assert.Equal(t, float64(side), to[1].Data[0])
	})
}
