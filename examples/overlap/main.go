// Overlap computes S = AᴴB for two tall, thin sets of wave functions. As in a
// plane-wave code, each rank keeps a slab of their rows in its own slices, and
// the small result is wanted on rank 0.
//
//	go run ./examples/overlap
//	go build ./examples/overlap && mpirun -n 6 ./overlap
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"math/cmplx"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

const points, bands = 50_000, 16

func angle(point int) float64 { return 2 * math.Pi * float64(point) / points }

// wave is a normalised plane wave.
func wave(point, band int) complex128 {
	return cmplx.Rect(1/math.Sqrt(points), angle(point*band))
}

// scattered is a wave times a potential, which couples it to the bands beside it.
func scattered(point, band int) complex128 {
	return wave(point, band) * complex(1+2*math.Sin(angle(point)), 0)
}

// slabs tabulates this rank's rows of f, and wraps them without a copy.
func slabs(ctx *cosma.Context, f func(point, band int) complex128) *cosma.Matrix[complex128] {
	l := layout.EvenRowSlabs(points, bands, ctx.Size())
	first, end := l.RowSplits[ctx.Rank()], l.RowSplits[ctx.Rank()+1]
	var own []complex128
	for band := range bands {
		for point := first; point < end; point++ {
			own = append(own, f(point, band))
		}
	}
	return cosma.Wrap(ctx, l, layout.Array[complex128]{Data: own})
}

func run(c comm.Comm) error {
	ctx, err := cosma.New(c)
	if err != nil {
		return err
	}
	defer ctx.Close()
	a, b := slabs(ctx, wave), slabs(ctx, scattered)
	s := layout.Array[complex128]{Rows: bands, Cols: bands, Data: make([]complex128, bands*bands)}
	sOnRoot := cosma.OnRank(ctx, 0, s)
	if err := cosma.Gemm(ctx, 1, a.H(), b, 0, sOnRoot); err != nil {
		return err
	}
	if ctx.Rank() != 0 {
		return nil
	}
	for i := range 4 {
		fmt.Printf("%.6f %.6f %.6f %.6f\n", s.At(i, 0), s.At(i, 1), s.At(i, 2), s.At(i, 3))
	}
	return nil
}

func main() {
	world, err := mpi.Init() // without a launcher, one rank
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(run(world), mpi.Finalize()); err != nil {
		log.Fatal(err)
	}
}
