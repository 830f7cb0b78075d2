package blas_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gocosma/gocosma/blas"
	"github.com/gocosma/gocosma/layout"
)

// Gonum's matrices are multiplied in place.
func Example() {
	a := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	b := mat.NewDense(3, 2, []float64{7, 8, 9, 10, 11, 12})
	c := mat.NewDense(2, 2, nil)
	err := blas.Gemm(blas.NoTrans, blas.NoTrans, 1, layout.FromDense(a), layout.FromDense(b), 0, layout.FromDense(c))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(c))
	// Output:
	// ⎡ 58   64⎤
	// ⎣139  154⎦
}

// The overlap matrix S = VᴴV of two vectors, in column-major slices.
func ExampleGemm() {
	v := layout.Array[complex128]{Rows: 3, Cols: 2, Data: []complex128{1, 1i, 0, 2, 1, 1i}}
	s := layout.Array[complex128]{Rows: 2, Cols: 2, Data: make([]complex128, 4)}
	if err := blas.Gemm(blas.ConjTrans, blas.NoTrans, 1, v, v, 0, s); err != nil {
		log.Fatal(err)
	}
	fmt.Println(real(s.At(0, 0)), s.At(0, 1), real(s.At(1, 1)))
	// Output: 2 (2-1i) 6
}
