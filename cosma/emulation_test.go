package cosma_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/layout"
)

// emulate runs and checks some cases, and returns the tally of each over all ranks.
func emulate(t *testing.T, driver device.Driver, ranks int, all []cases.Case, options ...cosma.Option) []backend.Tally {
	options = append(options, onGPU(gputest.Eager(driver, gputest.FastBus))...)
	var mu sync.Mutex
	tallies := make([]backend.Tally, len(all))
	require.NoError(t, comm.Run(ranks, func(world comm.Comm) error {
		ctx, err := cosma.New(world, options...)
		if err != nil {
			return err
		}
		for i, c := range all {
			c.AfterCall = func(stats cosma.Stats) {
				mu.Lock()
				defer mu.Unlock()
				tallies[i].Add(backend.Tally(stats.Emulation))
			}
			if failure := c.RunOn(ctx); failure != nil {
				err = errors.Join(err, fmt.Errorf("%+v: %w", c, failure))
			}
		}
		return errors.Join(err, ctx.Close())
	}))
	return tallies
}

var allKinds = []dense.Kind{dense.Float32, dense.Float64, dense.Complex64, dense.Complex128}

func onDevice(c cases.Case) cases.Case {
	c.A.OnDevice = true
	c.B.OnDevice = true
	c.C.OnDevice = true
	return c
}

func TestGPUEmulatesProductsOnAnyRanks(t *testing.T) {
	t.Setenv("COSMA_GPU_ALL_RANKS", "on")
	t.Setenv("COSMA_EMULATION", "on")
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		var all []cases.Case
		for _, kind := range allKinds {
			c := cases.Case{Kind: kind, M: 9, N: 11, K: 800, Alpha: 2, Beta: -1}
			kIsSplit := c
			kIsSplit.Steps = "pk3,sk2"
			inSlabs := c
			inSlabs.A.Layout = layout.RowSlabs(c.K, 0, 4, 5)
			inSlabs.B.Layout = layout.Single(c.K, c.N, 2)
			inSlabs.C.Layout = layout.Single(c.M, c.N, 0)
			all = append(all, kIsSplit, onDevice(c), inSlabs)
		}
		for i, tally := range emulate(t, driver, 3, all) {
			assert.Equal(t, float64(9*11*800), tally.Emulated, "%+v: %v", all[i], tally)
		}
		for _, tally := range emulate(t, driver, 3, all[:1], cosma.WithEmulation(false)) {
			assert.Zero(t, tally)
		}
	})
}

func TestGPUEmulatesEveryRoutine(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		var all []cases.Case
		for name, kind := range map[string]dense.Kind{
			"Symm": dense.Float32, "Hemm": dense.Complex128, "Trmm": dense.Complex64, "Trsm": dense.Float64,
			"Syrk": dense.Float64, "Herk": dense.Complex64, "Syr2k": dense.Float32, "Her2k": dense.Complex128,
		} {
			routine := cases.Routine{Name: name, Side: blas.Left, Uplo: blas.Lower, Trans: blas.NoTrans, Diag: blas.Unit}
			c := cases.Case{Kind: kind, Routine: routine, M: 150, N: 3, Alpha: 1}
			if strings.HasSuffix(name, "k") {
				c.M, c.N, c.K = 10, 10, 150
			}
			c = c.Cyclic(32, 1, 2)
			all = append(all, c, onDevice(c))
		}
		for i, tally := range emulate(t, driver, 2, all, cosma.WithEmulation(true), cosma.WithLargestLeaf(80)) {
			assert.Positive(t, tally.Emulated, "%+v: %v", all[i], tally)
		}
	})
}
