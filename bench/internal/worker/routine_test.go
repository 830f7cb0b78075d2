package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/verify"
)

// routineCase has m = 30, n = 20 and k = 10, where the routine takes them.
func routineCase(routine level3.Routine, beta float64, ranks int) job.Case {
	c := smallCase("double", "NN", beta, ranks)
	c.Base = job.Shape{M: 30, N: 20, K: 10}
	c.Product = c.AsRoutine(routine, level3.Flags{Side: level3.Left, Uplo: level3.Lower, Diag: level3.NonUnit}, dense.NoTrans)
	c.Shape = c.Base
	return c
}

func TestARoutineThatIsNotCalledIsWrong(t *testing.T) {
	for _, routine := range []level3.Routine{level3.Symm, level3.Syrk, level3.Syr2k, level3.Trmm, level3.Trsm} {
		series := measure(t, routineCase(routine, 0, 2), func(trial *trial) {
			addOurs[float64](trial, ours)
			addOurs[float64](trial, ours)
			trial.contenders[0].run = func() error { return nil }
		})
		assert.Equal(t, job.Wrong, series[0].Status, routine)
		assert.Equal(t, job.Correct, series[1].Status, series[1].Note)
	}
}

func TestEverySolveStartsFromTheSameB(t *testing.T) {
	c := routineCase(level3.Trsm, 0, 1)
	series := measure(t, c, func(trial *trial) {
		o := addOurs[float64](trial, ours)
		trial.contenders[0].run = func() error {
			assert.NoError(t, o.run())
			return verify.CheckRoutine(trial.world, c.Call(), o.result.held, verify.Native)
		}
	})
	assert.Equal(t, job.Correct, series[0].Status, series[0].Note)
	assert.Len(t, series[0].Times, 3)
}

func TestTheGPUFloorCountsWhatARoutineNeeds(t *testing.T) {
	needDevice(t)
	const triangleOf20, triangleOf30 = 210.0, 465.0
	for _, test := range []struct {
		job.Case
		upload, gemm, download float64
	}{
		{Case: routineCase(level3.Symm, 0, 1), upload: (triangleOf30 + 600) / 1500, gemm: 1, download: 1},
		{Case: routineCase(level3.Trsm, 0, 1), upload: (triangleOf30 + 600) / 1500, gemm: 0.5, download: 1},
		{Case: routineCase(level3.Syrk, 1, 1), upload: (200 + triangleOf20) / 800, gemm: triangleOf20 / 400, download: triangleOf20 / 400},
		{Case: routineCase(level3.Syr2k, 0, 1), upload: 1, gemm: 2 * triangleOf20 / 400, download: triangleOf20 / 400},
	} {
		scales := map[string]float64{}
		series := measure(t, test.Case, func(trial *trial) {
			addGPUEntries[float64](trial, nil)
			for _, c := range trial.contenders {
				scales[c.series.Variant] = c.scale
			}
		})
		want := map[string]float64{job.Upload: test.upload, job.Gemm: test.gemm, job.Download: test.download}
		require.InDeltaMapValues(t, want, scales, 1e-12, test.Routine)
		for _, s := range series {
			assert.Equal(t, job.Unchecked, s.Status, s.Note)
		}
	}
}
