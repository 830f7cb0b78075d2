package ozaki

import "math"

// Norms is the 1-norm and the 2-norm of a line, as the kernels store them. One is 0
// only if the whole line is. One is NaN if the line has a NaN or an Inf, and only then.
type Norms struct{ One, Two float64 }

// Scale returns the power of two that brings a line's 2-norm into (radius/2, radius], or
// 1 for a line of zeros.
func (n Norms) Scale(radius float64) float64 {
	const (
		significandBits = 52
		exponentBias    = 1023
	)
	if n.Two == 0 {
		return 1
	}
	// This subtracts the exponents, and borrows from them if the norm has the larger significand.
	exponent := int64(math.Float64bits(radius)-math.Float64bits(n.Two)) >> significandBits
	return math.Float64frombits(uint64(exponent+exponentBias) << significandBits)
}

// MagnitudeRadius returns the radius to which lines are scaled before their magnitudes are
// rounded down to 7 bits. It brings their root mean square to between 16 and 32.
func MagnitudeRadius(depth int) float64 { return 32 * math.Sqrt(float64(depth)) }
