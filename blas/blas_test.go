package blas_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gocosma/gocosma/blas"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/test/localtest"
	"github.com/gocosma/gocosma/internal/test/testenv"
)

func conform(t *testing.T) {
	localtest.Conform(t, blas.Gemm[float32])
	localtest.Conform(t, blas.Gemm[float64])
	localtest.Conform(t, blas.Gemm[complex64])
	localtest.Conform(t, blas.Gemm[complex128])
}

// vendorName returns the name of the library that the search finds.
func vendorName(t *testing.T) string {
	vendor, err := cpu.Vendor("")
	if err != nil {
		testenv.Missing(t, "a vendor BLAS")
	}
	return vendor.Info().Name
}

func requireLibrary(t *testing.T, name string) {
	library, err := blas.Library()
	require.NoError(t, err)
	require.Contains(t, library, name)
}

func TestOnTheVendorsLibrary(t *testing.T) {
	name := vendorName(t)
	for _, setting := range []string{"COSMA_BACKEND=auto", "COSMA_BACKEND=cpu", "COSMA_BACKEND=gpu", "COSMA_3M=ON"} {
		t.Run(setting, func(t *testing.T) {
			if localtest.InOwnProcess(t, setting) {
				requireLibrary(t, name)
				conform(t)
			}
		})
	}
}

func TestOnGonum(t *testing.T) {
	if localtest.InOwnProcess(t, "COSMA_BACKEND=gonum") {
		requireLibrary(t, "gonum")
		conform(t)
	}
}

// A build without cgo can open no library.
func TestWithoutAVendorsLibrary(t *testing.T) {
	run := func(backend string) (string, error) {
		env := []string{"CGO_ENABLED=0", "COSMA_BACKEND=" + backend}
		out, err := testenv.Command(t, env, testenv.Program(t, "go"), "run", "./testdata/library").CombinedOutput()
		return string(out), err
	}
	out, err := run("auto")
	assert.NoError(t, err)
	assert.Regexp(t, "^gonum, ", out)
	out, err = run("cpu")
	assert.Error(t, err)
	assert.Contains(t, out, "no fast BLAS found")
}

func TestUnusableSettings(t *testing.T) {
	for name, setting := range map[string]string{
		"malformed":      "COSMA_3M=perhaps",
		"absent library": "COSMA_BLAS_LIB=/absent.so",
	} {
		t.Run(name, func(t *testing.T) {
			if !localtest.InOwnProcess(t, setting) {
				return
			}
			variable, _, _ := strings.Cut(setting, "=")
			_, err := blas.Library()
			assert.ErrorContains(t, err, variable)
			assert.ErrorContains(t, localtest.Plain[float64](2, 2, 2).Run(blas.Gemm), variable)
		})
	}
}

func TestALibraryWithout3MRefusesOnlyComplexProducts(t *testing.T) {
	if localtest.InOwnProcess(t, "COSMA_BACKEND=gonum", "COSMA_3M=ON") {
		assert.NoError(t, localtest.Plain[float64](2, 2, 2).Check(blas.Gemm))
		assert.ErrorContains(t, localtest.Plain[complex128](2, 2, 2).Run(blas.Gemm), "COSMA_3M is on: gonum has no 3M product")
	}
}

func TestRepeatedCallsAllocateNothing(t *testing.T) {
	vendorName(t) // gonum's jobs come from a sync.Pool, which drops some under the race detector
	p := localtest.Plain[float64](50, 40, 30)
	p.Beta = 0
	var err error
	assert.Zero(t, testing.AllocsPerRun(10, func() { err = p.Run(blas.Gemm) }))
	assert.NoError(t, err)
}
