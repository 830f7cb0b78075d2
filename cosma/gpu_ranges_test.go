package cosma_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/layout"
)

// C is just large enough for ranges. Package run tests them on many small products.
func TestGPUDeliversALargeTileInRanges(t *testing.T) {
	const m, n, k = 1450, 1451, 3
	cyclic := func(rows, cols int) cases.Operand {
		return cases.Operand{Layout: layout.BlockCyclic{Rows: rows, Cols: cols, BlockRows: 32, BlockCols: 32, GridRows: 2, GridCols: 2}}
	}
	c := cases.Case{
		Kind: dense.Float64, M: m, N: n, K: k, Alpha: 2,
		A: cyclic(m, k), B: cyclic(k, n), C: cyclic(m, n),
		OnPlan: func(r cosma.Report) {
			if r.RanksUsed() == 1 { // on several GPUs the tiles are too small
				assert.Contains(t, r.Movement, "in 2 ranges")
			}
		},
	}
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		require.NoError(t, comm.Run(4, func(world comm.Comm) error { return c.Run(world, onGPU(driver)...) }))
	})
}
