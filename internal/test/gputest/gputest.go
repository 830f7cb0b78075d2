// Package gputest runs a test on the simulated GPU and on the real one.
package gputest

import (
	"os"
	"testing"

	"github.com/gocosma/gocosma/internal/gpu"
	"github.com/gocosma/gocosma/internal/gpu/cuda"
	"github.com/gocosma/gocosma/internal/test/sim"
)

// Each runs f as the subtests "simulated" and "real".
func Each(t *testing.T, f func(*testing.T, gpu.Driver)) {
	t.Run("simulated", func(t *testing.T) { f(t, &sim.Machine{GPUs: 1, Memory: 1 << 30, Seed: 1}) })
	t.Run("real", func(t *testing.T) { f(t, Real(t)) })
}

// Real returns the CUDA driver. Without a GPU it skips the test, or with
// GOCOSMA_TEST_GPU set fails it.
func Real(t *testing.T) gpu.Driver {
	if devices, err := (cuda.Driver{}).Devices(); len(devices) == 0 && os.Getenv("GOCOSMA_TEST_GPU") != "" {
		t.Fatalf("there is no GPU: %v", err)
	} else if len(devices) == 0 {
		t.Skipf("skipped: there is no GPU: %v", err)
	}
	return cuda.Driver{}
}

// IsReal reports whether a driver is CUDA's.
func IsReal(driver gpu.Driver) bool { return driver == cuda.Driver{} }
