package main

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
)

func Example() {
	main()
	// Output:
	// ⎡ 58   64⎤
	// ⎣139  154⎦
}

func TestSlicesOfLargerMatrices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	whole := mat.NewDense(600, 600, nil)
	whole.Apply(func(int, int, float64) float64 { return float64(random.IntN(9)) }, whole)
	a := whole.Slice(3, 303, 5, 505).(*mat.Dense)
	b := whole.Slice(50, 550, 200, 600).(*mat.Dense)
	want := new(mat.Dense)
	want.Mul(a, b)
	got := mat.NewDense(300, 400, nil)
	require.NoError(t, multiply(got, a, b))
	assert.True(t, mat.Equal(want, got))
}
