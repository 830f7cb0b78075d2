package main

import (
	"math/cmplx"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/testenv"
)

// check compares the output with the potential's Fourier coefficients:
// 1 + 2·sin θ = 1 − i·exp(iθ) + i·exp(−iθ).
func check(t *testing.T, cmd *exec.Cmd) {
	coefficients := map[int]complex128{0: 1, 1: -1i, -1: 1i}
	output, err := cmd.Output()
	require.NoError(t, err)
	elements := strings.Fields(string(output))
	require.Len(t, elements, 16)
	for at, text := range elements {
		got, err := strconv.ParseComplex(text, 128)
		require.NoError(t, err)
		i, j := at/4, at%4
		assert.Less(t, cmplx.Abs(got-coefficients[i-j]), 1e-6, "S(%d, %d) = %v", i, j, got)
	}
}

func TestWithoutALauncher(t *testing.T) {
	program := testenv.Build(t, ".")
	check(t, testenv.Command(t, testenv.LocalMPI(), program))
}

func TestOnMPI(t *testing.T) {
	launcher := testenv.MPICH(t)
	program := testenv.Build(t, ".")
	check(t, launcher.Command(t, 3, nil, program))
}
