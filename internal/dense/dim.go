package dense

import "cmp"

// Dim is one dimension of a product.
type Dim uint8

// The dimensions. DimK is the one that is summed over.
const (
	DimM Dim = iota
	DimN
	DimK
	Dims // their number
)

// String returns "m", "n" or "k".
func (d Dim) String() string { return [Dims]string{DimM: "m", DimN: "n", DimK: "k"}[d] }

// ThirdDim returns the dimension that is neither of two different ones.
func ThirdDim(a, b Dim) Dim { return DimM + DimN + DimK - a - b }

// Of returns the number for one dimension.
func (s MNK) Of(d Dim) int {
	switch d {
	case DimM:
		return s.M
	case DimN:
		return s.N
	}
	return s.K
}

// With returns s with another number for one dimension.
func (s MNK) With(d Dim, n int) MNK {
	switch d {
	case DimM:
		s.M = n
	case DimN:
		s.N = n
	case DimK:
		s.K = n
	}
	return s
}

// Transposed returns the numbers for Cᵀ = Bᵀ·Aᵀ.
func (s MNK) Transposed() MNK { return MNK{M: s.N, N: s.M, K: s.K} }

// IsEmpty reports whether a product of these sizes has no arithmetic.
func (s MNK) IsEmpty() bool { return min(s.M, s.N, s.K) == 0 }

// Position returns the i-th place in a grid of s parts. K varies fastest, then N.
func (s MNK) Position(i int) MNK { return MNK{M: i / (s.N * s.K), N: i / s.K % s.N, K: i % s.K} }

// Index is the inverse of [MNK.Position].
func (s MNK) Index(at MNK) int { return (at.M*s.N+at.N)*s.K + at.K }

// Compare orders places as [MNK.Position] does.
func (s MNK) Compare(t MNK) int {
	return cmp.Or(cmp.Compare(s.M, t.M), cmp.Compare(s.N, t.N), cmp.Compare(s.K, t.K))
}
