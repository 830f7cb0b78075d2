package dense

import (
	"math"
	"unsafe"
)

// WideSum is a sum of products that neither overflows nor underflows before its
// result does. As in Blue's algorithm for norms, it keeps the very large and the
// very small terms apart, each scaled by a power of two. Its value is
//
//	Large·2¹²⁰⁰ + Medium + Small·2⁻¹²⁰⁰
//
// It has its counterpart on the GPU, in kernels/columns.cu.
type WideSum struct{ Small, Medium, Large float64 }

const (
	// Medium has room for as many of these as a matrix can have elements.
	largestMedium  = 0x1p960
	smallestMedium = 0x1p-960
	// Each factor of another term is scaled by one of these.
	shrink = 0x1p-600
	grow   = 0x1p600
)

// plus returns s + x·y.
func (s WideSum) plus(x, y float64) WideSum {
	size := math.Abs(x * y)
	if size > largestMedium {
		s.Large += (x * shrink) * (y * shrink)
	} else if size < smallestMedium && x != 0 && y != 0 {
		s.Small += (x * grow) * (y * grow)
	} else {
		s.Medium += x * y // or NaN
	}
	return s
}

func (s *WideSum) merge(other *WideSum) {
	s.Small += other.Small
	s.Medium += other.Medium
	s.Large += other.Large
}

// Value returns the sum.
func (s WideSum) Value() float64 { return s.Large*grow*grow + (s.Medium + s.Small*shrink*shrink) }

// Sqrt returns the root of a sum of squares.
func (s WideSum) Sqrt() float64 {
	rest := Hypot(math.Sqrt(s.Medium), math.Sqrt(s.Small)*shrink)
	return Hypot(math.Sqrt(s.Large)*grow, rest)
}

// Hypot is [math.Hypot], except that an infinity does not hide a NaN.
func Hypot(x, y float64) float64 {
	if math.IsNaN(x) || math.IsNaN(y) {
		return math.NaN()
	}
	return math.Hypot(x, y)
}

// Total is a [Quantity] of some elements. The zero Total is that of none.
type Total struct {
	Real, Imag WideSum
	Largest    float64
}

// ViewOfTotals returns the memory of some totals as a vector of doubles, to be copied.
func ViewOfTotals(totals []Total) View {
	doubles := len(totals) * int(unsafe.Sizeof(Total{})) / Float64.Size()
	return View{Ptr: unsafe.Pointer(unsafe.SliceData(totals)), Rows: doubles, Cols: 1, Stride: doubles, Kind: Float64}
}

// Merge adds the elements of another total.
func (t *Total) Merge(other *Total) {
	t.Real.merge(&other.Real)
	t.Imag.merge(&other.Imag)
	t.Largest = max(t.Largest, other.Largest)
}

// Plus returns the sum with one more term.
func (t Total) Plus(z complex128) Total {
	t.Real = t.Real.plus(real(z), 1)
	t.Imag = t.Imag.plus(imag(z), 1)
	return t
}

// Value returns the sum.
func (t Total) Value() complex128 { return complex(t.Real.Value(), t.Imag.Value()) }
