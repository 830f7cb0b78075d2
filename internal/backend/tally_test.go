package backend

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATallyNeverRoundsAShareAway(t *testing.T) {
	var tally Tally
	tally.Add(Tally{NotFinite: 1})
	tally.Add(Tally{Emulated: 600, FewestModuli: 15, MostModuli: 16})
	tally.Add(Tally{})
	tally.Add(Tally{Emulated: 399, FewestModuli: 14, MostModuli: 14})
	assert.Equal(t, "over 99% emulated with 14 to 16 moduli; under 1% native: NaN or Inf", tally.String())
}
