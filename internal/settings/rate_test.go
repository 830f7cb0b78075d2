package settings_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gocosma/gocosma/internal/settings"
)

func TestRatesAsPeopleTypeThem(t *testing.T) {
	for _, text := range []string{"25e9", "25000000000", "25G", "25GB/s", " 25 GB/s ", "25GBps", "200Gbit/s", "200gbit", "200Gb/s", "200Gbps"} {
		rate, err := settings.ParseLinkRate(text)
		assert.NoError(t, err, text)
		assert.Equal(t, 25e9, rate, text)
	}
	for _, text := range []string{"55e12", "5.5E+13", "55T", "55 TFLOP/s", "55tflops", "55000Gf"} {
		rate, err := settings.ParseFlopRate(text)
		assert.NoError(t, err, text)
		assert.Equal(t, 55e12, rate, text)
	}
}

func TestDoubtfulRatesAreRefused(t *testing.T) {
	for _, text := range []string{"", "0", "-1e9", "25", "NaN", "inf", "1e99", "2,5G", "25gb/s", "25TFLOP/s"} {
		_, err := settings.ParseLinkRate(text)
		assert.ErrorContains(t, err, "want bytes/s", text)
	}
	_, err := settings.ParseFlopRate("25GB/s")
	assert.ErrorContains(t, err, "want flop/s")
}
