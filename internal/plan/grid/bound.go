package grid

import (
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// LowerBound returns the least number of words that some rank must receive in
// any classical product that balances work and data over the ranks (Al Daas,
// Ballard, Grigori, Kumar and Rouse, SPAA 2022).
func LowerBound(size dense.MNK, ranks int) float64 {
	sides := []float64{float64(size.M), float64(size.N), float64(size.K)}
	slices.Sort(sides)
	small, mid, large := sides[0], sides[1], sides[2]
	p := float64(ranks)
	var touched float64
	switch {
	case small <= 0 || ranks <= 1:
		return 0
	case p <= large/mid:
		touched = (large*mid+large*small)/p + mid*small
	case p <= large*mid/(small*small):
		touched = 2*math.Sqrt(large*mid*small*small/p) + large*mid/p
	default:
		touched = 3 * math.Pow(large*mid*small/p, 2.0/3)
	}
	owned := (large*mid + large*small + mid*small) / p
	return max(0, touched-owned)
}
