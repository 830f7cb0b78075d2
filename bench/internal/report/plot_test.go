package report

import (
	"image/color"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryCurveHasAColourOfItsOwn(t *testing.T) {
	const curves = 16
	colours := map[color.Color]bool{}
	for _, style := range glyphs(make([]curve, curves)) {
		colours[style.Color] = true
	}
	assert.Len(t, colours, curves)
}
