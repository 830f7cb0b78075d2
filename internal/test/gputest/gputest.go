// Package gputest runs a test on the simulated GPU and on the real one.
package gputest

import (
	"os"
	"testing"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/device/cuda"
	"github.com/gocosma/gocosma/internal/test/sim"
)

// Each runs f as the subtests "simulated" and "real".
func Each(t *testing.T, f func(*testing.T, device.Driver)) {
	t.Run("simulated", func(t *testing.T) { f(t, &sim.Machine{GPUs: 1, Memory: 1 << 30, Seed: 1}) })
	t.Run("real", func(t *testing.T) { f(t, Real(t)) })
}

// Real returns the CUDA driver. Without a GPU it skips the test, or with
// GOCOSMA_TEST_GPU set fails it.
func Real(t testing.TB) device.Driver {
	devices, err := cuda.Driver{}.Devices()
	switch {
	case len(devices) > 0:
	case os.Getenv("GOCOSMA_TEST_GPU") != "":
		t.Fatalf("there is no GPU: %v", err)
	default:
		t.Skipf("skipped: there is no GPU: %v", err)
	}
	return cuda.Driver{}
}

// IsReal reports whether a driver is CUDA's.
func IsReal(driver device.Driver) bool { return driver == cuda.Driver{} }
