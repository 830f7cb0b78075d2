package device

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

// PlaneKernels are the kernels of the 3M method. A plane is a real array without
// gaps, of the size of a complex one. Planes come in threes, one after another.
type PlaneKernels interface {
	// PreparePlanes obtains what Split and Merge need for a complex kind.
	PreparePlanes(kind dense.Kind) error
	// Split writes the planes of src: its real parts, its imaginary parts
	// (negated to conjugate), and their sums.
	Split(s Stream, planes unsafe.Pointer, src dense.View, conjugate bool) error
	// Merge computes dst = alpha·(P−Q + i(R−P−Q)) + beta·dst from the planes P, Q and R.
	Merge(s Stream, alpha complex128, planes unsafe.Pointer, beta complex128, dst dense.View) error
}
