package device

import "github.com/gocosma/gocosma/internal/dense"

// Sum is the update Dst = Alpha·Op(Src) + Beta·Dst, in device memory and with any Op.
// With Beta = 0, Dst is not read; with Alpha = 0, Src is not. Src may be Dst itself,
// unless Op transposes.
type Sum struct {
	Dst, Src    dense.View
	Op          dense.Op
	Alpha, Beta complex128
	// Mask selects elements of Dst. No other is read or written, of either array.
	Mask dense.Mask
}
