package worker

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/bench/internal/cuda"
	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dl"
	"github.com/gocosma/gocosma/internal/test/testenv"
	"github.com/gocosma/gocosma/internal/verify"
)

var (
	ours = job.Entry{Name: job.Ours, Layout: job.Native}
	xt   = job.Entry{Name: job.CublasXt, Layout: job.Native}
)

func smallCase(kind, transpose string, beta float64, ranks int, entries ...job.Entry) job.Case {
	p := job.Product{Backend: "gonum", Type: kind, Shape: job.Shape{M: 37, N: 21, K: 50}, Transpose: transpose, Beta: beta, Ranks: ranks}
	return job.Case{Product: p, Entries: entries, Effort: job.Effort{Reps: 3}}
}

// measure runs a case that the test sets up itself, and returns its series.
func measure(t *testing.T, c job.Case, setUp func(*trial)) (series []job.Series) {
	require.NoError(t, comm.Run(c.Ranks, func(world comm.Comm) error {
		trial := &trial{worker: &worker{world: world}, Case: c}
		setUp(trial)
		err := trial.finish()
		if world.Rank() == 0 {
			series = trial.reply().Series
		}
		return err
	}))
	return series
}

func TestAProductThatIsNotMadeIsWrong(t *testing.T) {
	series := measure(t, smallCase("double", "NN", 0, 2), func(trial *trial) {
		addOurs[float64](trial, ours)
		trial.contenders[0].run = func() error { return nil } // C still holds the first call's answer
	})
	assert.Equal(t, job.Wrong, series[0].Status)
}

func TestAFailedEntryLeavesTheOthers(t *testing.T) {
	series := measure(t, smallCase("double", "NN", 0, 3), func(trial *trial) {
		addOurs[float64](trial, ours)
		addOurs[float64](trial, ours)
		if trial.world.Rank() == 2 {
			run := trial.contenders[0].run
			trial.contenders[0].run = func() error { return errors.Join(run(), errors.New("out of luck")) }
		}
	})
	assert.Equal(t, job.Failed, series[0].Status)
	assert.Equal(t, "rank 2: out of luck", series[0].Note)
	assert.Equal(t, job.Correct, series[1].Status)
	assert.Len(t, series[1].Times, 3)
}

// needDevice loads the stand-in for CUDA unless there is a real GPU.
func needDevice(t *testing.T) {
	if _, err := dl.Open("libcuda.so.1", false); err == nil {
		if _, err := cuda.Open(); err != nil {
			t.Skip("a CUDA driver without a usable GPU:", err)
		}
		return
	}
	for _, soname := range []string{"libcuda.so.1", "libcublas.so.13"} {
		// Both names lead to one copy of the state: the second library is empty.
		path, source := filepath.Join(testenv.Dir(t, "cuda"), soname), "testdata/cuda.c"
		if soname != "libcuda.so.1" {
			source = filepath.Join(filepath.Dir(path), "libcuda.so.1")
		}
		testenv.Run(t, testenv.Program(t, "cc"), "-shared", "-fPIC", "-Wl,--no-as-needed,-soname,"+soname, "-o", path, source, "-lm")
		if _, err := dl.Open(path, false); err != nil {
			testenv.Missing(t, err.Error())
		}
	}
}

func TestGPUFloorAndCublasXtComputeTheProduct(t *testing.T) {
	needDevice(t)
	for _, c := range []job.Case{
		smallCase("float", "NT", 0, 1, xt), smallCase("double", "TN", 0.5, 1, xt),
		smallCase("zfloat", "CT", -2, 1, xt), smallCase("zdouble", "NC", 0, 1, xt),
	} {
		series := measure(t, c, func(trial *trial) {
			addGPUEntries[float64](trial, nil)
			if !assert.Len(t, trial.contenders, 5) {
				return
			}
			// The floor's parts make a product too: C is reset before the upload.
			upload, gemm, download := trial.contenders[0].run, trial.contenders[1].run, trial.contenders[2].run
			result := trial.contenders[4].result
			assert.NoError(t, errors.Join(result.reset(), upload(), gemm(), download(), result.check(verify.Native)))
			duplex := trial.contenders[3].run
			assert.NoError(t, errors.Join(result.reset(), duplex(), result.check(verify.Native)))
		})
		for _, s := range series {
			assert.Equal(t, map[string]job.Status{job.Floor: job.Unchecked, job.CublasXt: job.Correct}[s.Name], s.Status, "%v: %+v", c.Product, s)
			assert.NotEmpty(t, s.Times)
		}
	}
}

func TestOnlyPinnedOperandsAreBorrowed(t *testing.T) {
	needDevice(t)
	series := measure(t, smallCase("double", "NN", 1, 1, xt), func(trial *trial) {
		o := addOurs[float64](trial, ours)
		trial.device, _ = cuda.Open()
		_, borrowed := borrow(trial, o)
		assert.False(t, borrowed)

		views, _ := o.whole()
		for _, v := range views {
			assert.NoError(t, trial.device.Pin(v))
			trial.atEnd(func() error { return trial.device.Unpin(v) })
		}
		g, borrowed := borrow(trial, o)
		assert.True(t, borrowed)
		assert.Equal(t, views, [3]dense.View{g.A, g.B, g.C})
		addGPUEntries(trial, o)
	})
	assert.Equal(t, job.Correct, series[0].Status, series[0].Note)
	assert.Equal(t, job.Correct, series[5].Status, series[5].Note)
}

func TestRanksWaitForTheGPUFloor(t *testing.T) {
	needDevice(t)
	series := measure(t, smallCase("double", "NN", 0, 3), func(trial *trial) { addGPUEntries[float64](trial, nil) })
	require.Len(t, series, 4)
	for _, s := range series {
		assert.Len(t, s.Times, 3, s.Note)
	}
}
