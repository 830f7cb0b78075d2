package grid

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
)

// A family is the grids that refine a base grid into least to most times as many
// bricks, and leave no brick of a product of the given size empty.
type family struct {
	base, size  dense.MNK
	least, most int
}

// An order says which dimension gets each of three factors.
type order struct{ smallest, middle, largest dense.Dim }

// arrange gives three factors to their dimensions.
func (o order) arrange(smallest, middle, largest int) dense.MNK {
	var factors [dense.Dims]int
	factors[o.smallest] = smallest
	factors[o.middle] = middle
	factors[o.largest] = largest
	return dense.MNK{M: factors[dense.DimM], N: factors[dense.DimN], K: factors[dense.DimK]}
}

var allOrders = []order{
	{smallest: dense.DimM, middle: dense.DimN, largest: dense.DimK},
	{smallest: dense.DimN, middle: dense.DimM, largest: dense.DimK},
	{smallest: dense.DimM, middle: dense.DimK, largest: dense.DimN},
	{smallest: dense.DimK, middle: dense.DimM, largest: dense.DimN},
	{smallest: dense.DimN, middle: dense.DimK, largest: dense.DimM},
	{smallest: dense.DimK, middle: dense.DimN, largest: dense.DimM},
}

// bySide returns the order that moves the fewest words: the largest factor on
// the longest side. Of equal sides, k is split least.
func bySide(sides dense.MNK) order {
	dims := []dense.Dim{dense.DimK, dense.DimM, dense.DimN}
	slices.SortStableFunc(dims, func(a, b dense.Dim) int { return cmp.Compare(sides.Of(a), sides.Of(b)) })
	return order{smallest: dims[0], middle: dims[1], largest: dims[2]}
}

// permuteRanks is the number of ranks up to which every order is tried.
const permuteRanks = 1 << 10

// grids yields the family's grids, or its base if it has none.
func (f family) grids() iter.Seq[dense.MNK] {
	// No factor may exceed its side.
	sides := dense.MNK{M: f.size.M / f.base.M, N: f.size.N / f.base.N, K: f.size.K / f.base.K}
	sorted := bySide(sides)
	orders := allOrders
	if f.most > permuteRanks {
		orders = []order{sorted}
	}
	// A product that is too small for so many ranks needs no exact count of them.
	// Its largest factor then falls by a 32nd at a time, and not by one.
	coarseness := math.MaxInt
	if f.least == 1 && f.most > permuteRanks {
		coarseness = 32
	}
	return func(yield func(dense.MNK) bool) {
		found := false
		seen := make([]dense.MNK, 0, len(allOrders))
		// The factors are a ≤ b ≤ c.
		for a := min(sides.Of(sorted.smallest), int(math.Cbrt(float64(f.most))+1e-6)); a >= 1; a-- {
			for b := min(sides.Of(sorted.middle), int(math.Sqrt(float64(f.most/a)))); b >= a; b-- {
				for c := min(sides.Of(sorted.largest), f.most/(a*b)); c >= b && a*b*c >= f.least; c -= 1 + c/coarseness {
					seen = seen[:0]
					for _, o := range orders {
						factors := o.arrange(a, b, c)
						fits := factors.M <= sides.M && factors.N <= sides.N && factors.K <= sides.K
						if !fits || slices.Contains(seen, factors) {
							continue
						}
						seen = append(seen, factors)
						found = true
						if !yield(f.base.Times(factors)) {
							return
						}
					}
				}
			}
		}
		if !found {
			yield(f.base)
		}
	}
}
