package pipeline

import (
	"iter"

	"github.com/gocosma/gocosma/internal/dense"
)

// A part of a product is m rows from row i, n columns from column j, and k indices
// of the sum from index l.
type part struct {
	i, j, l int
	m, n, k int
}

// of returns that part of g.
func (p part) of(g *dense.Gemm) dense.Gemm { return g.Sub(p.i, p.j, p.l, p.m, p.n, p.k) }

func (p part) size() dense.MNK { return dense.MNK{M: p.m, N: p.n, K: p.k} }

func (p part) multiplyAdds() float64 { return float64(p.m) * float64(p.n) * float64(p.k) }

func (p part) rows() span { return span{first: p.i, end: p.i + p.m} }
func (p part) cols() span { return span{first: p.j, end: p.j + p.n} }

// within takes a part of an outer part, and returns it as a part of the whole.
func (p part) within(outer part) part {
	p.i += outer.i
	p.j += outer.j
	p.l += outer.l
	return p
}

// endsSum reports whether the part has the end of the sum, in a product of that size.
func (p part) endsSum(whole dense.MNK) bool { return p.l+p.k == whole.K }

func sizeOf(g *dense.Gemm) dense.MNK {
	m, n, k := g.Dims()
	return dense.MNK{M: m, N: n, K: k}
}

// partsOf cuts a product into parts. The sum varies fastest, and the columns slowest.
func partsOf(whole, largest dense.MNK) iter.Seq[part] {
	return func(yield func(part) bool) {
		for j := 0; j < whole.N; j += largest.N {
			for i := 0; i < whole.M; i += largest.M {
				for l := 0; l < whole.K; l += largest.K {
					p := part{
						i: i, m: min(largest.M, whole.M-i),
						j: j, n: min(largest.N, whole.N-j),
						l: l, k: min(largest.K, whole.K-l),
					}
					if !yield(p) {
						return
					}
				}
			}
		}
	}
}

// roundUp returns the least multiple of unit that is at least n.
func roundUp(n, unit int) int { return dense.Ceil(n, unit) * unit }
