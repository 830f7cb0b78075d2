package pipeline_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/test/blastest"
	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/localtest"
	"github.com/gocosma/gocosma/internal/test/sim"
)

var allKinds = []dense.Kind{dense.Float32, dense.Float64, dense.Complex64, dense.Complex128}

func TestGPUTrianglesConform(t *testing.T) {
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		blastest.ConformTriangular(t, open(t, driver, settings.GPU{}))
	})
}

func TestOnMockCUDA(t *testing.T) {
	if !localtest.InOwnProcess(t, gputest.MockMachine(t, 1)...) {
		return
	}
	b := open(t, gputest.Real(t), settings.GPU{})
	blastest.ConformTriangular(t, b)
	checkCopies(t, b)

	tri := onesTriangle(20, 30)
	tri.OpA = dense.Conj // which launches a kernel
	tri.A = dense.ViewOf(slices.Repeat([]complex64{1}, 20*20), 20, 20, 20)
	tri.B = dense.ViewOf(make([]complex64, 20*30), 20, 30, 20)
	var err error
	assert.Zero(t, testing.AllocsPerRun(5, func() { err = cmp.Or(err, b.ReserveTriangular(tri), b.ApplyTriangular(tri)) }))
	assert.NoError(t, err)
}

// Each combination of settings and places gets a different few of the flags and kinds.
func TestGPUTrianglesInAllPlaces(t *testing.T) {
	small := blastest.Shape{Order: 29, Columns: 23, Padding: 1, Alpha: -2}
	cases := []struct {
		name  string
		gpu   settings.GPU
		shape blastest.Shape
		draws int
	}{
		{name: "whole", shape: small, draws: 32},
		{name: "alpha 0", shape: blastest.Shape{Order: 5, Columns: 3, Padding: 2}, draws: 4},
		{name: "many slabs", gpu: settings.GPU{TileN: 2, Streams: 3}, shape: small, draws: 16},
		{name: "halved", gpu: settings.GPU{TileM: 8, TileN: 9, Streams: 1}, shape: small, draws: 16},
		{name: "small memory", gpu: settings.GPU{Memory: 6 << 10}, shape: small, draws: 8},
		{name: "wide", shape: blastest.Shape{Order: 6, Columns: 2501, Alpha: 1}, draws: 2},
		{name: "several leaves", gpu: settings.GPU{TileN: 1}, shape: blastest.Shape{Order: 523, Columns: 2, Alpha: 2}, draws: 1},
	}
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		random := rand.New(rand.NewPCG(3, 4))
		flags := blastest.AllFlags()
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				b := open(t, driver, c.gpu)
				longest := max(c.shape.Order, c.shape.Columns) + c.shape.Padding
				for _, placeOfA := range allPlaces {
					for _, placeOfB := range allPlaces {
						p := newPlacing(t, b, placeOfA, placeOfB, 16*longest*(c.shape.Order+c.shape.Padding))
						for range c.draws {
							err := c.shape.Check(p, allKinds[random.IntN(len(allKinds))], flags[random.IntN(len(flags))])
							require.NoError(t, err, "A %v, B %v", placeOfA, placeOfB)
						}
					}
				}
			})
		}
	})
}

// cuBLAS has other kernels for sizes that would take the simulator too long.
func TestGPULargeTriangles(t *testing.T) {
	b := newPlacing(t, open(t, gputest.Real(t), settings.GPU{}), pinned, pinned, 32<<20)
	random := rand.New(rand.NewPCG(5, 6))
	flags := blastest.AllFlags()
	for _, shape := range []blastest.Shape{{Order: 1101, Columns: 70, Alpha: 2}, {Order: 260, Columns: 1100, Padding: 1, Alpha: -1}} {
		for i := range 16 {
			assert.NoError(t, shape.Check(b, allKinds[i%len(allKinds)], flags[random.IntN(len(flags))]))
		}
	}
}

// A solve by the inverses of diagonal blocks would leave a residual that grows with their condition.
func TestGPUSolvesAreBackwardStable(t *testing.T) {
	const order, columns = 600, 40
	random := rand.New(rand.NewPCG(7, 8))
	// The inverse of a random triangle grows exponentially with its order.
	a := make([]float64, order*order)
	given := make([]float64, order*columns)
	for l := range order {
		for i := l; i < order; i++ {
			a[i+l*order] = random.NormFloat64()
		}
		for j := range columns {
			x := random.NormFloat64()
			for i := l; i < order; i++ {
				given[i+j*order] += a[i+l*order] * x
			}
		}
	}
	gputest.Each(t, func(t *testing.T, driver device.Driver) {
		x := slices.Clone(given)
		solve := &dense.Triangular{Solves: true, Triangle: dense.Lower, Alpha: 1}
		solve.A = dense.ViewOf(a, order, order, order)
		solve.B = dense.ViewOf(x, order, columns, order)
		require.NoError(t, open(t, driver, settings.GPU{}).ApplyTriangular(solve))
		worst := 0.0
		for at, residual := range given {
			i, j := at%order, at/order
			size := 0.0
			for l := range i + 1 {
				term := a[i+l*order] * x[l+j*order]
				residual -= term
				size += math.Abs(term)
			}
			worst = max(worst, math.Abs(residual)/size)
		}
		assert.Less(t, worst, order*0x1p-53)
	})
}

// onesTriangle returns a product that turns each column of B into 1, 2, 3, ….
func onesTriangle(order, columns int) *dense.Triangular {
	ones := func(cols int) dense.View {
		return dense.ViewOf(slices.Repeat([]float64{1}, order*cols), order, cols, order)
	}
	return &dense.Triangular{Triangle: dense.Lower, Alpha: 1, A: ones(order), B: ones(columns)}
}

func isCountingUp(t *dense.Triangular) bool {
	for at, x := range dense.Slice[float64](t.B) {
		if x != float64(at%t.B.Rows+1) {
			return false
		}
	}
	return true
}

func TestATriangleAndItsColumnsCrossTheBusOnce(t *testing.T) {
	const order, columns = 1024, 50
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
	tri := onesTriangle(order, columns)
	require.NoError(t, open(t, machine, settings.GPU{TileN: 8}).ApplyTriangular(tri))
	assert.True(t, isCountingUp(tri))
	counts := machine.Counts()
	assert.Equal(t, 8*order*columns, counts.Downloaded)
	assert.Less(t, counts.Uploaded-counts.Downloaded, 8*order*order*2/3)
	assert.Equal(t, order*(order+1)/2*columns, counts.MultiplyAdds)
	assert.Zero(t, counts.PageableCopies)
}

func TestTrianglesKeepToTheMemoryLimit(t *testing.T) {
	const limit = 100 << 10
	machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
	tri := onesTriangle(300, 40)
	require.NoError(t, open(t, machine, settings.GPU{Memory: limit}).ApplyTriangular(tri))
	assert.True(t, isCountingUp(tri))
	assert.LessOrEqual(t, machine.Counts().Peak, limit)
}

func TestWantOfRoomForATriangleIsReportedAhead(t *testing.T) {
	for _, memory := range []int{100, 1 << 20} {
		b := open(t, &sim.Machine{GPUs: 1, Memory: memory}, settings.GPU{})
		assert.ErrorIs(t, b.ReserveTriangular(onesTriangle(500, 500)), device.ErrOutOfMemory)
	}
}

func TestReservationsSurviveEachOther(t *testing.T) {
	for name, machine := range map[string]*sim.Machine{
		"ample":             {GPUs: 1, Memory: 1 << 30},
		"less than claimed": {GPUs: 1, Memory: 6 << 20, Claimed: 1 << 30},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, machine, settings.GPU{})
			p := newProduct[float64](t, b.Device(), problem{m: 800, n: 800, k: 8})
			term := &backend.Term{Gemm: p.gemm, First: true, Last: true}
			triangles := []*dense.Triangular{onesTriangle(10, 10), onesTriangle(1000, 30)}
			require.NoError(t, errors.Join(b.ReserveTriangular(triangles[0]), b.Reserve(term), b.ReserveTriangular(triangles[1])))
			assert.False(t, b.HasShrunk())

			machine.Fail = func(_ int, call string) error {
				if call == "Alloc" {
					return errors.New("an allocation after the reservations")
				}
				return nil
			}
			machine.Claimed = 0
			for _, tri := range triangles {
				require.NoError(t, b.ApplyTriangular(tri))
				assert.True(t, isCountingUp(tri))
				p.check(t, b, 1)
			}
		})
	}
}

func TestATriangleReportsAFailureAndRecovers(t *testing.T) {
	broken := errors.New("broken")
	for _, failing := range []string{"Copy", "Triangular"} {
		machine := &sim.Machine{GPUs: 1, Memory: 1 << 30}
		machine.Fail = func(_ int, call string) error { return map[string]error{failing: broken}[call] }
		b := open(t, machine, settings.GPU{TileN: 3})
		assert.ErrorIs(t, b.ApplyTriangular(onesTriangle(20, 30)), broken)
		machine.Fail = nil
		tri := onesTriangle(20, 30)
		require.NoError(t, b.ApplyTriangular(tri))
		assert.True(t, isCountingUp(tri))
	}
}

func TestSlabsNeedAllTheirWaits(t *testing.T) {
	shape := blastest.Shape{Order: 8, Columns: 200, Alpha: 1}
	for _, stream := range []device.Stream{device.Uploads, device.Downloads, device.FirstCompute + 1} {
		t.Run(fmt.Sprint(stream), func(t *testing.T) {
			dev, err := (&sim.Machine{GPUs: 1, Memory: 1 << 30}).Open(0)
			require.NoError(t, err)
			b := pipeline.New(forgetful{Device: dev, stream: stream}, pipeline.Config{GPU: settings.GPU{TileN: 2}})
			err = shape.Check(newPlacing(t, b, pinned, pinned, 1<<16), dense.Float64, dense.Triangular{Triangle: dense.Upper})
			assert.ErrorContains(t, err, "B(")
			require.NoError(t, b.Close())
		})
	}
}
