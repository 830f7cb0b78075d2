package cpu

import (
	"cmp"

	"github.com/gocosma/gocosma/internal/dense"
)

// MultiplyTriangle computes one triangle of a symmetric or Hermitian product, and may
// leave anything in the other. B is A, with the op that mirrors it, and Beta is 0.
// Where the mirror image is conjugated, Alpha is real.
func (c *BLAS) MultiplyTriangle(g dense.Gemm, triangle dense.Triangle) error {
	n, _, k := g.Dims()
	if max(g.A.Stride, g.A.Cols, g.C.Stride) <= c.limit {
		ran, err := c.kernel.rankK(g, triangle, int(c.threads.Load()))
		if ran {
			return err
		}
	}
	const largestWhole = 64
	if n <= largestWhole {
		return c.multiply(&g)
	}
	half := n / 2
	rest := n - half
	beside := g.Sub(half, 0, 0, rest, half, k)
	if triangle == dense.Upper {
		beside = g.Sub(0, half, 0, half, rest, k)
	}
	return cmp.Or(
		c.MultiplyTriangle(g.Sub(0, 0, 0, half, half, k), triangle),
		c.multiply(&beside),
		c.MultiplyTriangle(g.Sub(half, half, 0, rest, rest, k), triangle),
	)
}
