package cases

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/layout"
)

func TestTheCheckerFails(t *testing.T) {
	o := Operand{Layout: layout.Single(3, 3, 0), Row: 1, Col: 1, Padding: 1}
	m := matrix[float64]{Operand: o, rows: 2, cols: 2, entries: Case{}.input(1)}
	fresh := func() []float64 {
		h := holdings[float64](o, 0)[0]
		h.set(o, m.rows, m.cols, m.entries)
		return h.Data
	}
	require.NoError(t, compare("C", fresh(), fresh()))
	for at, planted := range map[int]float64{
		5: nan[float64](), // in the view
		6: 0.5,            // in the view
		0: 1,              // outside it
		3: 1,              // in the padding
	} {
		got := fresh()
		got[at] = planted
		assert.ErrorIs(t, compare("C", got, fresh()), ErrWrong)
	}
}
