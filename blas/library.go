package blas

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/local"
	"github.com/gocosma/gocosma/internal/settings"
)

// library is the back ends that the settings choose.
type library struct {
	classical *cpu.BLAS
	// forComplex is the same, unless 3M is on. If the library has no 3M, complex
	// products fail with complexErr, and real ones still work.
	forComplex *cpu.BLAS
	complexErr error
}

var processLibrary = sync.OnceValues(func() (*library, error) {
	s, err := local.Settings()
	if err != nil {
		return nil, err
	}
	classical, err := openBackend(s)
	if err != nil {
		return nil, err
	}
	lib := &library{classical: classical, forComplex: classical}
	if s.ThreeM {
		lib.forComplex, lib.complexErr = classical.With3M()
	}
	return lib, nil
})

// openBackend treats COSMA_BACKEND=gpu like auto: it is meant for the program's
// distributed products, and this package has only the CPU.
func openBackend(s settings.Settings) (*cpu.BLAS, error) {
	if s.Backend == "gonum" {
		return cpu.Gonum(), nil
	}
	vendor, err := cpu.Vendor(s.BLASLib)
	if errors.Is(err, cpu.ErrNotFound) && s.Backend != "cpu" {
		local.Logger(s).Info("products run on gonum", "cause", err)
		return cpu.Gonum(), nil
	}
	return vendor, err
}

func (lib *library) multiply(g dense.Gemm) error {
	term := backend.Term{Gemm: g, First: true, Last: true}
	if !g.C.Kind.IsComplex() {
		return lib.classical.Accumulate(&term)
	}
	if lib.complexErr != nil {
		return fmt.Errorf("COSMA_3M is on: %w", lib.complexErr)
	}
	return lib.forComplex.Accumulate(&term)
}
