package main

import (
	"fmt"
	"math"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// check compares the output with the ring's band structure, which is known in closed form.
func check(t *testing.T, cmd *exec.Cmd) {
	var want, electrons, energy float64
	for k := range atoms / 2 {
		want -= math.Hypot(gap, 2*math.Cos(2*math.Pi*float64(k)/atoms))
	}
	output, err := cmd.Output()
	require.NoError(t, err)
	_, err = fmt.Sscanf(string(output), "electrons %f, energy %f", &electrons, &energy)
	require.NoError(t, err, "%s", output)
	assert.InDelta(t, atoms/2, electrons, 1e-8)
	assert.InDelta(t, want, energy, 1e-8)
}

func TestWithoutALauncher(t *testing.T) {
	program := testenv.Build(t, ".")
	check(t, testenv.Command(t, testenv.LocalMPI(), program))
}

func TestOnMPI(t *testing.T) {
	launcher := testenv.OpenMPI(t)
	program := testenv.Build(t, ".")
	check(t, launcher.Command(t, 3, nil, program))
}
