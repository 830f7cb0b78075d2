package ozaki_test

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/ozaki"
)

func TestASampleNamesTheCauseOfARefusal(t *testing.T) {
	const depth = 256
	predict := func(x float64) error {
		var line ozaki.Sample
		line.Take(dense.ViewOf(slices.Repeat([]float64{x}, depth), 1, depth, 1), dense.NoTrans, 0)
		return ozaki.Predict(dense.Float64, &line, &line, depth)
	}
	assert.NoError(t, predict(1))
	assert.ErrorIs(t, predict(math.NaN()), ozaki.ErrNotFinite)
	assert.ErrorIs(t, predict(math.Inf(-1)), ozaki.ErrNotFinite)
	assert.ErrorIs(t, predict(1e307), ozaki.ErrExtreme, "only the norms overflow")
}
