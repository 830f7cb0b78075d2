package cosma_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/layout"
)

// The ways in which data can move, as a report names them.
const (
	inStrips      = "strips"
	inWholeBlocks = "whole blocks"
	byDetour      = "redistributed first"
)

// The stress campaigns draw the same cases.
func TestRandomCasesMoveInEveryWay(t *testing.T) {
	t.Parallel()
	for _, way := range []string{inStrips, inWholeBlocks, byDetour} {
		var isSeen atomic.Bool
		for seed := uint64(0); seed < 400 && !isSeen.Load(); seed++ {
			c := cases.Random(seed, 6)
			c.OnPlan = func(r cosma.Report) { isSeen.CompareAndSwap(false, strings.Contains(r.Movement, way)) }
			runCase(t, c, 6, onCPU...)
		}
		assert.True(t, isSeen.Load(), way)
	}
}

// A wideCase is a product on 4 ranks that is long in one dimension, since strips and
// panels on a GPU are too wide for the random cases.
type wideCase struct {
	size  dense.MNK
	steps string
	way   string

	isCyclic, hasSlowLink, onlyOnDevice bool
}

var wideCases = []wideCase{
	{size: dense.MNK{M: 5, N: 8201, K: 13}, steps: "pk4", way: inStrips, hasSlowLink: true},
	{size: dense.MNK{M: 5, N: 8201, K: 13}, steps: "pk4", way: inStrips, hasSlowLink: true, isCyclic: true},
	{size: dense.MNK{M: 7, N: 6, K: 8203}, steps: "pm2,pn2", way: inWholeBlocks, hasSlowLink: true},
	{size: dense.MNK{M: 7, N: 6, K: 8203}, steps: "pm2,pn2,sk8", way: inWholeBlocks, isCyclic: true, onlyOnDevice: true},
	{size: dense.MNK{M: 24, N: 24, K: 203}, steps: "pm4,sk40", way: byDetour, isCyclic: true},
}

// newCase returns a case that fails the test unless its data moves in the expected way.
func (w wideCase) newCase(t *testing.T, onDevice bool) cases.Case {
	operand := func(rows, cols int) cases.Operand {
		o := cases.Operand{OnDevice: onDevice}
		if w.isCyclic {
			o.Layout = layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: 3, BlockCols: 3, GridRows: 2, GridCols: 2}
		}
		return o
	}
	m, n, k := w.size.M, w.size.N, w.size.K
	c := cases.Case{
		Kind: dense.Complex128, M: m, N: n, K: k, Alpha: 2 - 1i, Beta: -3,
		A: operand(m, k), B: operand(k, n), C: operand(m, n),
		Steps: w.steps, NoSharing: true,
		OnPlan: func(r cosma.Report) { assert.Contains(t, r.Movement, w.way, "%+v", w) },
	}
	if w.hasSlowLink {
		c.Nodes = []int{0, 1, 2, 3}
		c.FlopRate = 1e6
		c.LinkRate = 1e6
	}
	return c
}

// runWideCases runs those that suit a place for the matrices, and a transport.
func runWideCases(t *testing.T, world comm.Comm, driver device.Driver, onDevice bool) (err error) {
	isWithinNodes := os.Getenv("COSMA_GPU_TRANSPORT") == "ipc"
	for _, w := range wideCases {
		if w.onlyOnDevice && !onDevice || w.hasSlowLink && isWithinNodes {
			continue
		}
		err = errors.Join(err, w.newCase(t, onDevice).Run(world, onGPU(driver)...))
	}
	return err
}

// withCurrentGPU is a rank's view of a machine, on which it has made a GPU current.
type withCurrentGPU struct {
	*sim.Machine
	ordinal int
}

func (m withCurrentGPU) Current() (ordinal int, ok bool) { return m.ordinal, true }

func TestEveryMovementOnSimulatedGPUs(t *testing.T) {
	t.Setenv("COSMA_GPU_STAGING_MEMORY", "64KiB")
	run := func(t *testing.T, onDevice bool) {
		machine := simulated(4)
		require.NoError(t, comm.Run(4, func(world comm.Comm) error {
			return runWideCases(t, world, withCurrentGPU{Machine: machine, ordinal: world.Rank()}, onDevice)
		}))
		assertReleased(t, machine)
	}
	t.Run("host", func(t *testing.T) { run(t, false) })
	for _, transport := range []string{"ipc", "nccl", "staging"} {
		t.Run(transport, func(t *testing.T) {
			t.Setenv("COSMA_GPU_TRANSPORT", transport)
			run(t, true)
		})
	}
}

func TestGPUMovesDataInEveryWay(t *testing.T) {
	driver := gputest.Real(t)
	for _, transport := range []string{"auto", "ipc", "nccl", "staging"} {
		t.Run(transport, func(t *testing.T) {
			onMPI(t, testenv.OpenMPI, 4, func(world comm.Comm) {
				// NCCL accepts ranks on one GPU only if it takes them for different hosts.
				require.NoError(t, os.Setenv("NCCL_HOSTID", fmt.Sprint("host", world.Rank())))
				onDevice := transport != "auto"
				require.NoError(t, runWideCases(t, world, driver, onDevice))
			}, "COSMA_GPU_ALL_RANKS=on", "COSMA_GPU_TRANSPORT="+transport, "COSMA_GPU_MAX_MEMORY=1GiB", "NCCL_SOCKET_IFNAME=lo")
		})
	}
}

// A matrix in a native layout lies in shared arrays, which some workers of a team can
// read in place. They must still take their panels in the same order.
func TestNativeMatricesServeInOtherRolesOnSharedNodes(t *testing.T) {
	t.Parallel()
	for seed := range testenv.Seeds(150) {
		ranks := 3 + int(seed%4)
		err := comm.Run(ranks, func(world comm.Comm) error {
			random := rand.New(rand.NewPCG(seed, 1))
			node := world.Rank() / (2 + random.IntN(2))
			linkRate := 1e4 * float64(1+random.IntN(10))
			ctx, err := cosma.New(world, cpuWith(cosma.WithNode(fmt.Sprint(node)), cosma.WithFlopRate(1e4), cosma.WithLinkRate(linkRate))...)
			require.NoError(t, err)
			side := 8 + random.IntN(40)
			_, a, b, c := native[float64](t, ctx, side, side, side)
			for range 6 {
				multiplyViews(t, ctx, random, side, [3]*cosma.Matrix[float64]{a, b, c})
			}
			return ctx.Close()
		})
		require.NoError(t, err, "seed %d", seed)
	}
}

// multiplyViews checks a product of random views, in which square matrices take random roles.
func multiplyViews(t *testing.T, ctx *cosma.Context, random *rand.Rand, side int, matrices [3]*cosma.Matrix[float64]) {
	entry := func(i, j int) float64 { return float64((i*i+3*j+i*j)%7 - 3) }
	roles := random.Perm(len(matrices))
	nextView := func(rows, cols int) (*cosma.Matrix[float64], func(i, j int) float64) {
		m := matrices[roles[0]]
		roles = roles[1:]
		require.NoError(t, m.Fill(entry))
		row, col := random.IntN(side-rows+1), random.IntN(side-cols+1)
		if random.IntN(2) == 0 {
			return m.T().Sub(row, col, rows, cols), func(i, j int) float64 { return entry(col+j, row+i) }
		}
		return m.Sub(row, col, rows, cols), func(i, j int) float64 { return entry(row+i, col+j) }
	}
	m, n, k := 1+random.IntN(side), 1+random.IntN(side), 1+random.IntN(side)
	a, inA := nextView(m, k)
	b, inB := nextView(k, n)
	c, inC := nextView(m, n)
	require.NoError(t, cosma.Gemm(ctx, 1, a, b, 1, c))

	result, err := c.Gather(0)
	require.NoError(t, err)
	wrong := 0
	for i := range result.Rows { // none, except on rank 0
		for j := range result.Cols {
			sum := inC(i, j)
			for l := range k {
				sum += inA(i, l) * inB(l, j)
			}
			if sum != result.At(i, j) {
				wrong++
			}
		}
	}
	assert.Zero(t, wrong)
}
