// Package job describes what bench measures, and the messages between the
// command and the ranks that it starts.
package job

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/dense"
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
	for _, text := range strings.Split(strings.NewReplacer("×", "x", "X", "x").Replace(s), "x") {
		size, _ := cli.Size(text) // zero if malformed
		sizes = append(sizes, size)
	}
	if len(sizes) == 1 {
		sizes = slices.Repeat(sizes, 3)
	}
	if len(sizes) != 3 || slices.Min(sizes) < 1 || slices.Max(sizes) > math.MaxInt32 {
		return Shape{}, fmt.Errorf("want N or MxNxK, with sizes from 1 to %d", math.MaxInt32)
	}
	return Shape{sizes[0], sizes[1], sizes[2]}, nil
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
	scale := func(size int) int { return max(1, int(math.Round(float64(size)*math.Cbrt(factor)))) }
	return Shape{scale(s.M), scale(s.N), scale(s.K)}
}

// Share returns the most cube-like brick that fits in s and has one part of its volume.
func (s Shape) Share(parts int) Shape {
	volume := s.Volume() / float64(parts)
	sizes := []*int{&s.M, &s.N, &s.K}
	slices.SortStableFunc(sizes, func(a, b *int) int { return *a - *b })
	for i, size := range sizes {
		side := math.Round(math.Pow(volume, 1/float64(len(sizes)-i)))
		*size = max(1, min(*size, int(side)))
		volume /= float64(*size)
	}
	return s
}

// Aligned returns s with each side that is not the whole's rounded to a multiple
// of 32, if it is long enough. BLAS kernels are slower on ragged sizes.
func (s Shape) Aligned(whole Shape) Shape {
	const unit = 32
	align := func(side, most int) int {
		if side == most || side < 2*unit {
			return side
		}
		return min(most, (side+unit/2)/unit*unit)
	}
	return Shape{align(s.M, whole.M), align(s.N, whole.N), align(s.K, whole.K)}
}

// Product is one multiplication on some ranks. Alpha is always 1.
type Product struct {
	Backend string `json:"backend"`
	Type    string `json:"type"`
	Shape
	Transpose string  `json:"transpose"` // two of N, T and C
	Beta      float64 `json:"beta"`
	Ranks     int     `json:"ranks"`
	// Base is the shape that was asked for. Weak scaling grows Shape from it.
	Base Shape `json:"base"`
}

func (p Product) String() string {
	return fmt.Sprintf("%s %s %v %s beta=%g ranks=%d", p.Backend, p.Type, p.Shape, p.Transpose, p.Beta, p.Ranks)
}

// Kind returns the scalar type.
func (p Product) Kind() dense.Kind {
	kind, _ := cli.Kind(p.Type)
	return kind
}

// Op returns what is done to A (operand 0) or B (operand 1).
func (p Product) Op(operand int) dense.Op {
	switch letter := p.Transpose[operand]; {
	case letter == 'N':
		return dense.NoTrans
	case letter == 'C' && p.Kind().IsComplex():
		return dense.ConjTrans
	}
	return dense.Trans
}

// Bytes returns the size of the three operands.
func (p Product) Bytes() float64 { return p.Elements() * float64(p.Kind().Size()) }

// Grid returns the squarest grid of all ranks that is no taller than wide.
func (p Product) Grid() (rows, cols int) {
	for rows = int(math.Sqrt(float64(p.Ranks))); p.Ranks%rows != 0; {
		rows--
	}
	return rows, p.Ranks / rows
}

// The layouts.
const (
	Native      = "native"
	BlockCyclic = "block-cyclic"
)

// The names of what is timed.
const (
	Ours         = "gocosma"
	Floor        = "floor"
	ScaLAPACK    = "scalapack"
	CublasXt     = "cublasxt"
	COSMA        = "cosma"
	COSMAOverlap = "cosma-overlap"
)

// The parts of the floor of a GPU. Duplex is shown with them, but does not count.
const (
	Upload   = "upload"
	Gemm     = "gemm"
	Download = "download"
	Duplex   = "duplex"
)

// The candidates for the floor of CPUs.
const (
	Cube  = "cube"
	Brick = "brick"
)

// Entry names one of the things that are timed on a product.
type Entry struct {
	Name    string `json:"name"`
	Layout  string `json:"layout,omitempty"`
	Variant string `json:"variant,omitempty"` // ours: as ParseVariant reads it; a floor: its part or candidate
}

func (e Entry) String() string {
	return strings.Join(strings.Fields(e.Name+" "+e.Layout+" "+e.Variant), " ")
}

// Case is a product and everything that is timed on it, beside the floor.
type Case struct {
	Product
	Entries []Entry
	Effort
}

// Effort says how long a case is measured.
type Effort struct {
	Reps    int     // the fewest warm calls
	Seconds float64 // more are made until all have taken this long
}
