package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		short := newProgress(&screen)
		time.Sleep(refresh / 2)
		short.stop()
		assert.Empty(t, screen.String())

		long := newProgress(&screen)
		long.show(describeRun(2, 4, time.Minute))
		time.Sleep(refresh * 3 / 2)
		long.stop()
		time.Sleep(time.Minute)
		assert.Equal(t, eraseLine+"[1s] run 2 of 4, about 3m0s to go"+eraseLine, screen.String())
	})
}
