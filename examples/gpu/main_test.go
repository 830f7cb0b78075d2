package main

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/internal/test/gputest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

func checkProgram(t *testing.T, env []string, n string) {
	out := testenv.Output(t, testenv.Command(t, env, testenv.Build(t, "."), "-n", n))
	assert.Contains(t, out, "GPU 0: ")
	_, printed, _ := strings.Cut(out, "relative error: ")
	relative, err := strconv.ParseFloat(strings.TrimSpace(printed), 64)
	require.NoError(t, err, out)
	assert.Less(t, relative, 1e-13)
}

func TestOnAGPU(t *testing.T) {
	t.Run("mock", func(t *testing.T) { checkProgram(t, gputest.MockMachine(t, 1), "150") })
	t.Run("real", func(t *testing.T) {
		gputest.Real(t)
		checkProgram(t, nil, "3000")
	})
}

func TestWithNoDevice(t *testing.T) {
	out, err := testenv.Command(t, gputest.MockMachine(t, 0), testenv.Build(t, ".")).CombinedOutput()
	assert.Error(t, err)
	assert.Equal(t, "no GPU is available: CUDA sees no device\n", string(out))
}
