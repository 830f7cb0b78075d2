package dense

// MNK holds one number for each dimension of a product, in which A is m×k, B is
// k×n and C is m×n: its sizes, the parts that each is split into, or the place of
// one such part, from 0.
type MNK struct{ M, N, K int }

// Unsplit leaves every dimension in one part.
var Unsplit = MNK{M: 1, N: 1, K: 1}

// Volume returns M·N·K.
func (s MNK) Volume() int { return s.M * s.N * s.K }

// Times multiplies dimension by dimension.
func (s MNK) Times(t MNK) MNK { return MNK{M: s.M * t.M, N: s.N * t.N, K: s.K * t.K} }

// Over returns the sizes of the largest part, when s is split into parts.
func (s MNK) Over(parts MNK) MNK {
	return MNK{M: Ceil(s.M, parts.M), N: Ceil(s.N, parts.N), K: Ceil(s.K, parts.K)}
}

// Ceil returns a/b, rounded up.
func Ceil(a, b int) int { return (a + b - 1) / b }

// GCD returns the greatest common divisor of a and b.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
