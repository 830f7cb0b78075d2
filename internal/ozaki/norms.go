package ozaki

import "math"

// Norms is the 1-norm and the 2-norm of a line, as the kernels store them. One is 0
// only if the whole line is. One is NaN if the line has a NaN or an Inf, and only then.
type Norms struct{ One, Two float64 }

// Scale returns the power of two that brings a line's 2-norm into (radius/2, radius].
func (n Norms) Scale(radius float64) float64 { return scaleWithin(n.Two, radius) }

// MagnitudeScale returns the power of two by which a line's magnitudes are multiplied
// before they are rounded down to 7 bits. It brings a typical one to between 32 and 64.
// That is their mean, weighted by themselves, which zeros do not change.
func (n Norms) MagnitudeScale() float64 {
	if n.One == 0 {
		return 1
	}
	return scaleWithin(n.Two*(n.Two/n.One), 64)
}

// scaleWithin returns the largest power of two with size·scale ≤ limit, or 1 for a size
// of 0. Subtracting the bits subtracts the exponents, and borrows from them if size
// has the larger significand.
func scaleWithin(size, limit float64) float64 {
	const (
		significandBits = 52
		exponentBias    = 1023
	)
	if size == 0 {
		return 1
	}
	exponent := int64(math.Float64bits(limit)-math.Float64bits(size)) >> significandBits
	return math.Float64frombits(uint64(exponent+exponentBias) << significandBits)
}
