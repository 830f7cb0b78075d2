package cosma_test

import (
	"cmp"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

// The fastest path: matrices in the plan's own layout. Under a launcher, the
// communicator would come from mpi.Init.
func ExampleNewPlan() {
	err := comm.Run(4, func(world comm.Comm) error {
		ctx, err := cosma.New(world)
		if err != nil {
			return err
		}
		defer ctx.Close()

		plan, err := cosma.NewPlan[complex128](ctx, 300, 200, 100)
		if err != nil {
			return err
		}
		a, b, c, err := plan.NewMatrices()
		if err != nil {
			return err
		}
		if err := cmp.Or(
			a.Fill(func(i, j int) complex128 { return complex(float64(i), 1) }),
			b.Fill(func(i, j int) complex128 { return complex(0, float64(j)) }),
			plan.Multiply(1, a, b, 0, c),
		); err != nil {
			return err
		}
		whole, err := c.Gather(0)
		if err == nil && ctx.Rank() == 0 {
			fmt.Println(whole.At(2, 3))
		}
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: (-300+600i)
}

// Two gonum matrices on rank 0, multiplied by all ranks.
func ExampleOnRank() {
	x, y, z := mat.NewDense(2, 2, []float64{1, 2, 3, 4}), mat.NewDense(2, 2, []float64{0, 1, 1, 0}), mat.NewDense(2, 2, nil)
	err := comm.Run(4, func(world comm.Comm) error {
		ctx, err := cosma.New(world)
		if err != nil {
			return err
		}
		defer ctx.Close()
		a := cosma.OnRank(ctx, 0, layout.FromDense(x))
		b := cosma.OnRank(ctx, 0, layout.FromDense(y))
		c := cosma.OnRank(ctx, 0, layout.FromDense(z))
		return cosma.Gemm(ctx, 1, a, b, 0, c)
	})
	fmt.Println(z.RawMatrix().Data, err)
	// Output: [2 1 4 3] <nil>
}

// AᵀA of a tall matrix of which each rank holds two rows, in a slice of its own.
func ExampleWrap() {
	gram := make([]float32, 4)
	err := comm.Run(3, func(world comm.Comm) error {
		ctx, err := cosma.New(world)
		if err != nil {
			return err
		}
		defer ctx.Close()
		r := float32(ctx.Rank())
		a := cosma.Wrap(ctx, layout.RowSlabs(2, 2, 2, 2), layout.Array[float32]{Data: []float32{1, r, 1, -r}, RowMajor: true})
		c := cosma.OnRank(ctx, 0, layout.Array[float32]{Rows: 2, Cols: 2, Data: gram})
		return cosma.Gemm(ctx, 1, a.T(), a, 0, c)
	})
	fmt.Println(gram, err)
	// Output: [6 0 0 10] <nil>
}
