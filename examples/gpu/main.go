// Gpu multiplies two matrices in pinned host memory on one GPU, with no ranks. It
// checks the result by multiplying both sides by a vector.
//
//	go run ./examples/gpu -n 8192
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/gocosma/gocosma/gpu"
	"github.com/gocosma/gocosma/layout"
)

// newPinned returns an n×n matrix of random numbers, pinned until the device is closed.
func newPinned(device *gpu.Device, n int) (*mat.Dense, error) {
	data, err := gpu.Alloc[float64](device, n*n)
	if err != nil {
		return nil, err
	}
	for i := range data {
		data[i] = rand.NormFloat64()
	}
	return mat.NewDense(n, n, data), nil
}

// relativeError compares C·x with A·(B·x), for a random x.
func relativeError(a, b, c *mat.Dense) float64 {
	_, n := c.Dims()
	x := mat.NewVecDense(n, nil)
	for i := range n {
		x.SetVec(i, rand.NormFloat64())
	}
	var bx, want, got mat.VecDense
	bx.MulVec(b, x)
	want.MulVec(a, &bx)
	got.MulVec(c, x)
	got.SubVec(&got, &want)
	return got.Norm(2) / want.Norm(2)
}

func run(n int) error {
	device, err := gpu.Open()
	if err != nil {
		return err
	}
	defer device.Close()
	fmt.Println(device)

	a, err := newPinned(device, n)
	if err != nil {
		return err
	}
	b, err := newPinned(device, n)
	if err != nil {
		return err
	}
	c, err := newPinned(device, n)
	if err != nil {
		return err
	}

	// The first product also obtains the GPU's memory, and the second reuses it.
	for _, which := range []string{"first", "second"} {
		start := time.Now()
		err := gpu.Gemm(device, gpu.NoTrans, gpu.NoTrans, 1, layout.FromDense(a), layout.FromDense(b), 0, layout.FromDense(c))
		if err != nil {
			return err
		}
		fmt.Printf("%s product: %v\n", which, time.Since(start).Round(time.Microsecond))
	}
	fmt.Printf("relative error: %.1e\n", relativeError(a, b, c))
	return nil
}

func main() {
	n := flag.Int("n", 4096, "the rows and columns of each matrix")
	flag.Parse()
	log.SetFlags(0)
	if *n < 1 || *n > 1<<20 {
		log.Fatalf("-n is %d: want 1 to 2^20", *n)
	}
	if err := run(*n); err != nil {
		log.Fatal(err)
	}
}
