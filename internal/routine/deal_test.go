package routine

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// elements calls visit with each element of a share.
func (s share) elements(visit func(i, j int)) {
	for i := s.rows.Start; i < s.rows.End(); i++ {
		for j := s.cols.Start; j < s.cols.End(); j++ {
			visit(i, j)
		}
		for j := s.rows.Start; j <= i && s.hasDiagonal; j++ {
			visit(i, j)
		}
	}
}

func TestSharesCoverATriangleOnce(t *testing.T) {
	for workers := 1; workers <= 40; workers++ {
		for _, order := range []int{1, 2, 5, 31, 100} {
			got, want := make([]int, order*order), make([]int, order*order)
			for worker := range workers {
				shareOf(order, workers, worker).elements(func(i, j int) { got[i*order+j]++ })
			}
			for i := range order {
				for j := range i + 1 {
					want[i*order+j] = 1
				}
			}
			require.Equal(t, want, got, "order %d on %d workers", order, workers)
		}
	}
}

func TestSharesAreEven(t *testing.T) {
	const order = 10000
	for workers := 1; workers <= 256; workers++ {
		largest := 0
		for worker := range workers {
			s := shareOf(order, workers, worker)
			width := s.cols.Len
			if s.hasDiagonal {
				width += s.rows.Len / 2
			}
			largest = max(largest, s.rows.Len*width)
		}
		assert.InEpsilon(t, order*order/2/workers, largest, 0.02, "%d workers", workers)
	}
}
