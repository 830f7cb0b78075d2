package pipeline_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
)

func open(t testing.TB, driver device.Driver, gpu settings.GPU) *pipeline.Backend {
	return openWith(t, driver, pipeline.Config{GPU: gpu})
}

func openWith(t testing.TB, driver device.Driver, config pipeline.Config) *pipeline.Backend {
	dev, err := driver.Open(0)
	require.NoError(t, err)
	config.Threads = 2
	config.Frugal = config.Memory > 0
	b := pipeline.New(dev, config)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	return b
}

// A place is the sort of memory that holds an operand.
type place int

const (
	pinned place = iota
	pageable
	onDevice
)

func (p place) String() string { return [...]string{"pinned", "pageable", "on the device"}[p] }

// A problem describes a product of small integers, whose result is therefore exact.
type problem struct {
	m, n, k  int
	opA, opB dense.Op
	beta     complex128
	a, b, c  place
	seed     uint64
}

// A product is a problem with its operands, and its result by the CPU's back end.
type product[T dense.Scalar] struct {
	gemm dense.Gemm
	dev  device.Device
	want []T
}

func newProduct[T dense.Scalar](t *testing.T, dev device.Device, p problem) product[T] {
	r := rand.New(rand.NewPCG(p.seed, 1))
	onHost := dense.Gemm{
		Alpha: 2,
		Beta:  p.beta,
		OpA:   p.opA,
		OpB:   p.opB,
		A:     randomArray[T](r, p.opA, p.m, p.k),
		B:     randomArray[T](r, p.opB, p.k, p.n),
		C:     randomArray[T](r, dense.NoTrans, p.m, p.n),
	}
	placed := onHost
	placed.A = copyTo[T](t, dev, p.a, onHost.A)
	placed.B = copyTo[T](t, dev, p.b, onHost.B)
	placed.C = copyTo[T](t, dev, p.c, onHost.C)

	library, err := cpu.Vendor("")
	if err != nil {
		library = cpu.Gonum()
	}
	require.NoError(t, library.Accumulate(&backend.Term{Gemm: onHost, First: true, Last: true}))
	return product[T]{gemm: placed, dev: dev, want: dense.Slice[T](onHost.C)}
}

// randomArray returns an X such that op(X) is rows×cols, with or without gaps.
func randomArray[T dense.Scalar](r *rand.Rand, op dense.Op, rows, cols int) dense.View {
	rows, cols = dense.Orient(op, rows, cols)
	stride := rows + r.IntN(2)
	data := make([]T, stride*cols)
	const period = 65537 // a prime, and longer than any column
	for i := range min(period, len(data)) {
		data[i] = dense.Narrow[T](complex(float64(r.IntN(5)-2), float64(r.IntN(5)-2)))
	}
	for at := period; at < len(data); at += period {
		copy(data[at:], data[:period])
	}
	return dense.ViewOf(data, rows, cols, stride)
}

// gapless returns v and its gaps as one column.
func gapless(v dense.View) dense.View {
	v.Rows = v.Span()
	v.Stride = v.Rows
	v.Cols = 1
	return v
}

// copyTo returns a copy of an array, in memory that lasts as long as the test.
func copyTo[T dense.Scalar](t testing.TB, dev device.Device, where place, v dense.View) dense.View {
	bytes := gapless(v).Bytes()
	placed := v
	switch where {
	case pageable:
		placed.Ptr = unsafe.Pointer(&slices.Clone(dense.Slice[T](v))[0])
	case pinned:
		memory, err := device.NewPinned(dev, bytes)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, memory.Release(dev)) })
		placed.Ptr = memory.Ptr()
		copy(dense.Slice[T](placed), dense.Slice[T](v))
	case onDevice:
		ptr, err := dev.Alloc(bytes)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, dev.Free(ptr)) })
		placed.Ptr = ptr
		placed.OnDevice = true
		require.NoError(t, dev.Copy(device.Copies, gapless(placed), gapless(v)))
		require.NoError(t, dev.Sync(device.Copies))
	}
	return placed
}

// run multiplies in some terms. The receiver is optional.
func (p product[T]) run(b *pipeline.Backend, terms int, receiver backend.Receiver) error {
	m, n, k := p.gemm.Dims()
	depth := dense.Ceil(k, terms)
	for l := 0; l < k; l += depth {
		term := &backend.Term{
			Gemm:     p.gemm.Sub(0, 0, l, m, n, min(depth, k-l)),
			First:    l == 0,
			Last:     l+depth >= k,
			Receiver: receiver,
		}
		if err := b.Accumulate(term); err != nil {
			return err
		}
	}
	return nil
}

// hasColumns reports whether some columns of C are as wanted, with the gaps between them.
func (p product[T]) hasColumns(t *testing.T, from, to int) bool {
	columns := p.gemm.C.Sub(0, from, p.gemm.C.Rows, to-from)
	want := p.want[from*columns.Stride:][:columns.Span()]
	if !columns.OnDevice {
		return slices.Equal(want, dense.Slice[T](columns))
	}
	got := make([]T, len(want))
	require.NoError(t, p.dev.Copy(device.Copies, dense.ViewOf(got, len(got), 1, len(got)), gapless(columns)))
	require.NoError(t, p.dev.Sync(device.Copies))
	return slices.Equal(want, got)
}

func (p product[T]) isExact(t *testing.T) bool { return p.hasColumns(t, 0, p.gemm.C.Cols) }

func (p product[T]) check(t *testing.T, b *pipeline.Backend, terms int) {
	t.Helper()
	require.NoError(t, p.run(b, terms, nil))
	require.True(t, p.isExact(t), "%+v", p.gemm)
}

var (
	realOps    = []dense.Op{dense.NoTrans, dense.Trans}
	complexOps = []dense.Op{dense.NoTrans, dense.Trans, dense.ConjTrans}
)

// A randomCase is a back end's settings and a problem for it, drawn from a seed.
type randomCase struct {
	config    pipeline.Config
	problem   problem
	isComplex bool
	terms     int
}

// newRandomCase draws sizes up to longest. Most operands are in one of the places.
func newRandomCase(seed, longest int, places ...place) randomCase {
	r := rand.New(rand.NewPCG(uint64(seed), 7))
	size := func() int { return 1 + r.IntN(longest) }
	c := randomCase{isComplex: seed%4 == 3, terms: 1 + r.IntN(3)}

	c.config.ThreeM = seed%8 == 7
	c.config.Streams = r.IntN(4)
	switch r.IntN(4) {
	case 0, 1:
		c.config.TileM = 50 + size()/2
		c.config.TileN = 50 + size()/2
		c.config.TileK = 50 + size()
	case 2:
		c.config.Memory = int64(2 * longest * longest)
	}

	usual := places[r.IntN(len(places))]
	somewhere := func() place {
		if r.IntN(3) > 0 {
			return usual
		}
		return places[r.IntN(len(places))]
	}
	ops := realOps
	if c.isComplex {
		ops = complexOps
	}
	c.problem = problem{
		m: size(), n: size(), k: size(),
		opA: ops[r.IntN(len(ops))], opB: ops[r.IntN(len(ops))],
		beta: complex(float64(3*r.IntN(2)), 0),
		a:    somewhere(), b: somewhere(), c: somewhere(),
		seed: uint64(seed),
	}
	return c
}
