package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/gputest"
)

func TestEmulationIsReportedOnlyIfItIsOn(t *testing.T) {
	const flags = "-n 20 -k 10 --backend gonum --test "
	const variable = "COSMA_EMULATION=ON"
	const line = `\nEmulation +nothing emulated: no product ran on a GPU`
	assert.NotRegexp(t, "(?i)emulat", alone(t, flags).text())
	assert.NotContains(t, alone(t, flags+"--emulation=false --json", variable).text(), "emulat")
	assert.Regexp(t, line, alone(t, flags+"-emulation --ranks 3").text())
	assert.Regexp(t, line, alone(t, flags+"--routine syrk", variable).text())
	assert.Regexp(t, `\nEmulation +on`, alone(t, flags+"--emulation --plan").text())

	onPaper := alone(t, "--emulation --plan --ranks 8 --on_device --json").report()
	assert.True(t, onPaper.EmulationOn)
	assert.Nil(t, onPaper.Emulation)
}

func TestAGPUWithoutTensorCoresEmulatesNothing(t *testing.T) {
	r := alone(t, smallOnGPU+" --emulation --ranks 2", append(gputest.MockMachine(t, 2), "MOCK_CARD=70")...).correct()
	require.NotNil(t, r.Emulation)
	tally := r.Emulation.Tally()
	assert.Positive(t, tally.NoTensorCores)
	assert.Equal(t, tally.Total(), tally.NoTensorCores)
}
