package pipeline

import (
	"errors"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/ozaki"
)

// A scout looks at two rows of A and two columns of B on the host, before anything is
// uploaded. Emulation's recipes wait for deep layers, which cuBLAS would not make up for.
// So if the guard would refuse all four of their elements, the whole tile is native.
type scout struct{ rows, cols [2]ozaki.Sample }

// look returns why a tile in an emulated arrangement had better not be, if so.
func (s *scout) look(g *dense.Gemm, a *arrangement, patch extent) refusal {
	isLarge := 2*extentOfC(a.box).sums() >= patch.sums()
	if !a.onHost.a || !a.onHost.b || !a.singleTerm || !isLarge {
		return notRefused
	}
	m, n, k := g.Dims()
	first := g.Sub(0, 0, 0, m, n, min(k, a.box.K))
	// These are the eighths 1 and 5 of the rows, and 3 and 7 of the columns: off the diagonal.
	for i := range s.rows {
		s.rows[i].Take(first.A, first.OpA, m*(4*i+1)/8)
		s.cols[i].Take(first.B, first.OpB^dense.Trans, n*(4*i+3)/8)
	}
	var err error
	for i := range s.rows {
		for j := range s.cols {
			err = ozaki.Predict(a.kind, &s.rows[i], &s.cols[j], a.wholeDepth)
			if err == nil {
				return notRefused
			}
		}
	}
	return refusalFor(err)
}

// refusalFor takes an error of the guard.
func refusalFor(err error) refusal {
	if errors.Is(err, ozaki.ErrNotFinite) {
		return notFinite
	}
	return wideRange
}
