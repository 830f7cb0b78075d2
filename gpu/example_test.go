package gpu_test

import (
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/gocosma/gocosma/blas"
	"github.com/gocosma/gocosma/gpu"
	"github.com/gocosma/gocosma/layout"
)

// multiply sets c to a·b: on a GPU if there is one, and otherwise on the CPU.
// A program with many products opens its device once.
func multiply(a, b, c layout.Array[float64]) error {
	device, err := gpu.Open()
	if err != nil {
		return blas.Gemm(blas.NoTrans, blas.NoTrans, 1, a, b, 0, c)
	}
	defer device.Close()
	return gpu.Gemm(device, gpu.NoTrans, gpu.NoTrans, 1, a, b, 0, c)
}

func Example() {
	a := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	b := mat.NewDense(3, 2, []float64{7, 8, 9, 10, 11, 12})
	c := mat.NewDense(2, 2, nil)
	if err := multiply(layout.FromDense(a), layout.FromDense(b), layout.FromDense(c)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(c))
	// Output:
	// ⎡ 58   64⎤
	// ⎣139  154⎦
}

// A gonum matrix can live in pinned memory.
func ExampleAlloc() {
	device, err := gpu.Open()
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()

	const n = 1000
	data, err := gpu.Alloc[float64](device, 2*n*n)
	if err != nil {
		log.Fatal(err)
	}
	defer gpu.Free(device, data)
	a := mat.NewDense(n, n, data[:n*n])
	gram := mat.NewDense(n, n, data[n*n:])

	a.Apply(func(i, j int, _ float64) float64 { return float64(i - j) }, a)
	err = gpu.Gemm(device, gpu.Trans, gpu.NoTrans, 1, layout.FromDense(a), layout.FromDense(a), 0, layout.FromDense(gram))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Trace(gram))
}
