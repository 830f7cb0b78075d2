package job

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/internal/cli"
)

// Shape holds the sizes of a product: C is M×N, and K is summed over.
type Shape struct {
	M int `json:"m"`
	N int `json:"n"`
	K int `json:"k"`
}

// ParseShape reads MxNxK, or one size for a cube.
func ParseShape(s string) (Shape, error) {
	var sizes []int
	s = strings.NewReplacer("×", "x", "X", "x").Replace(s)
	for _, text := range strings.Split(s, "x") {
		size, _ := cli.Size(text) // zero if malformed
		sizes = append(sizes, size)
	}
	if len(sizes) == 1 {
		sizes = slices.Repeat(sizes, 3)
	}
	if len(sizes) != 3 || slices.Min(sizes) < 1 || slices.Max(sizes) > math.MaxInt32 {
		return Shape{}, fmt.Errorf("want N or MxNxK, with sizes from 1 to %d", math.MaxInt32)
	}
	return Shape{M: sizes[0], N: sizes[1], K: sizes[2]}, nil
}

func (s Shape) String() string { return fmt.Sprintf("%dx%dx%d", s.M, s.N, s.K) }

// Volume returns the number of multiply-adds.
func (s Shape) Volume() float64 { return float64(s.M) * float64(s.N) * float64(s.K) }

// Elements returns the size of A, B and C together.
func (s Shape) Elements() float64 {
	m, n, k := float64(s.M), float64(s.N), float64(s.K)
	return m*k + k*n + m*n
}

// Grow returns a shape of the same proportions with factor times the volume.
func (s Shape) Grow(factor float64) Shape {
	scale := func(size int) int {
		grown := math.Round(float64(size) * math.Cbrt(factor))
		return max(1, int(grown))
	}
	return Shape{M: scale(s.M), N: scale(s.N), K: scale(s.K)}
}

// Share returns the most cube-like brick that fits in s and has 1/parts of its
// volume. An eighth of 4096x4096x4096 is 2048x2048x2048, but a sixteenth of
// 16384x16384x256 is 4096x4096x256, since K cannot grow.
func (s Shape) Share(parts int) Shape {
	volume := s.Volume() / float64(parts)
	// The shortest side goes first, since the others make up for what it lacks.
	sizes := []*int{&s.M, &s.N, &s.K}
	slices.SortStableFunc(sizes, func(a, b *int) int { return *a - *b })
	for i, size := range sizes {
		sidesLeft := float64(len(sizes) - i)
		evenSide := int(math.Round(math.Pow(volume, 1/sidesLeft)))
		*size = max(1, min(*size, evenSide))
		volume /= float64(*size)
	}
	return s
}

// Aligned rounds the sides of s, a part of whole, to multiples of 32, since BLAS
// kernels are slower on ragged sizes: 1625 becomes 1632. A side stays as it is if
// it is shorter than 64 or spans the whole, and none grows beyond the whole.
func (s Shape) Aligned(whole Shape) Shape {
	const unit = 32
	align := func(side, most int) int {
		if side == most || side < 2*unit {
			return side
		}
		nearest := (side + unit/2) / unit * unit
		return min(most, nearest)
	}
	return Shape{M: align(s.M, whole.M), N: align(s.N, whole.N), K: align(s.K, whole.K)}
}
