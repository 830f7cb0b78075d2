// Gonum multiplies two mat.Dense on four goroutine ranks. Rank 0's matrices are
// read and written in place.
//
//	go run ./examples/gonum
package main

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/layout"
)

// multiply sets c to a·b.
func multiply(c, a, b *mat.Dense) error {
	return comm.Run(4, func(ranks comm.Comm) error {
		ctx, err := cosma.New(ranks)
		if err != nil {
			return err
		}
		defer ctx.Close()
		onRoot := func(m *mat.Dense) *cosma.Matrix[float64] { return cosma.OnRank(ctx, 0, layout.FromDense(m)) }
		return cosma.Gemm(ctx, 1, onRoot(a), onRoot(b), 0, onRoot(c))
	})
}

func main() {
	a := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	b := mat.NewDense(3, 2, []float64{7, 8, 9, 10, 11, 12})
	c := mat.NewDense(2, 2, nil)
	if err := multiply(c, a, b); err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(c))
}
