package cosma_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/test/cases"
	"github.com/gocosma/gocosma/internal/test/sim"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

// onCPU hides any real GPU, and turns a hang into a failure.
var onCPU = []cosma.Option{cosma.WithDriver(&sim.Machine{}), cosma.WithTimeout(time.Minute)}

func runCase(t *testing.T, c cases.Case, ranks int, options ...cosma.Option) {
	t.Helper()
	err := comm.Run(ranks, func(world comm.Comm) error { return c.Run(world, options...) })
	require.NoError(t, err, "on %d ranks: %+v", ranks, c)
}

func TestRandomCasesOnGoroutines(t *testing.T) {
	t.Parallel()
	for seed := range testenv.Seeds(600) {
		ranks := []int{1, 2, 3, 4, 6, 7, 8, 12}[seed%8]
		if seed%200 == 0 {
			ranks = 70 // more than one level of the reduction tree
		}
		runCase(t, cases.Random(seed, ranks), ranks, onCPU...)
	}
}

// onMPI runs f on the ranks of a launcher.
func onMPI(t *testing.T, launcher func(testing.TB) testenv.Launcher, ranks int, f func(comm.Comm), env ...string) {
	if !testenv.OnRanks(t, launcher, ranks, env...) {
		return
	}
	world, err := mpi.Init()
	require.NoError(t, err)
	f(world)
	require.NoError(t, mpi.Finalize())
}

func TestRandomCasesOnMPI(t *testing.T) {
	t.Parallel()
	testenv.EachMPI(t, func(t *testing.T, launcher func(testing.TB) testenv.Launcher) {
		for _, ranks := range []int{2, 6} {
			t.Run(fmt.Sprint(ranks), func(t *testing.T) {
				onMPI(t, launcher, ranks, func(world comm.Comm) {
					for seed := range testenv.Seeds(400 / ranks) {
						c := cases.Random(seed, ranks)
						require.NoError(t, c.Run(world, onCPU...), "%+v", c)
					}
				})
			})
		}
	})
}
