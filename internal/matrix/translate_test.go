package matrix

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/layout"
)

const side = 256

func onLargeGrid(rows int) layout.BlockCyclic {
	return layout.BlockCyclic{Rows: rows, Cols: 1 << 16, BlockRows: 64, BlockCols: 64, GridRows: side, GridCols: side}
}

func TestFixedRanksAreReadOnlyOnce(t *testing.T) {
	translator := newTranslator(side+2, side*side)
	l := FixedRanks{BlockCyclic: onLargeGrid(1 << 16), RanksKey: 1}
	l.Ranks = inOrder(side * side)
	first, err := translator.translate(l)
	require.NoError(t, err)
	assert.Equal(t, []dist.Cell{{Row: 1, Col: 2}}, first.own)
	plain, err := Distribution(onLargeGrid(1<<16), side*side)
	require.NoError(t, err)
	assert.Equal(t, plain, first.dist)

	l.Ranks = []int{-1}
	again, err := translator.translate(l)
	require.NoError(t, err)
	assert.Same(t, first.dist, again.dist)
	l.RanksKey = 2
	_, err = translator.translate(l)
	assert.ErrorContains(t, err, "Ranks has 1")
}

func TestTranslationsAreBoundedInBytes(t *testing.T) {
	translator := newTranslator(0, side*side)
	for rows := range 20 {
		_, err := translator.translate(onLargeGrid(rows))
		require.NoError(t, err)
	}
	assert.Equal(t, 20, translator.cache.Len(), "these share one table of owners")

	for rows := range 10 {
		l := onLargeGrid(rows)
		l.Ranks = inOrder(side * side)
		_, err := translator.translate(l)
		require.NoError(t, err)
	}
	assert.Equal(t, fewestTranslations, translator.cache.Len(), "these have one each")
	translator.forget()
	assert.Zero(t, translator.words)
}
