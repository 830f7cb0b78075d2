package resource

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/wire"
)

// The values of COSMA_BACKEND.
const (
	autoBackend  = "auto"
	cpuBackend   = "cpu"
	gpuBackend   = "gpu"
	gonumBackend = "gonum"
)

// Backends is what multiplies on this rank.
type Backends struct {
	// Notes says what is slower than it could be, and the cure.
	Notes []string

	rank *Rank
	// These stay nil with the GPU back end, and the second without 3M.
	cpu, cpu3M *cpu.BLAS
	no3M       error

	gpu         *pipeline.Backend // nil until this rank needs its GPU
	gpusStarted bool              // all workers have opened theirs
	gpusFailed  bool              // they once could not, so products keep to the CPUs if they may
	// epoch rises whenever a GPU gives up memory that had been reserved.
	epoch int
}

// NewBackends returns back ends that have yet to be opened.
func NewBackends(rank *Rank) *Backends { return &Backends{rank: rank} }

// Open opens the CPU's back end or, if only GPUs are to be used, theirs. It is collective.
func (b *Backends) Open() error {
	r := b.rank
	b.Notes = slices.Clone(r.Machine.GPUs.Notes)
	ours := len(r.Host.Ranks)
	all := r.Conn.Info().HostRanks
	if all > ours {
		b.Notes = append(b.Notes, fmt.Sprintf("the context has %d of the job's %d ranks on this host, and keeps to their share of its cores and memory: if the others are idle, set OMP_NUM_THREADS",
			ours, all))
	}
	if b.OnlyGPUs() {
		return b.StartGPUs()
	}
	isGonum, err := b.openCPU()
	r.Machine.OnGonum = isGonum
	return r.Conn.Agree(wire.Ballot{Activity: "New", Err: err}, wire.Any(&r.Machine.OnGonum))
}

// OnlyGPUs reports whether the user has asked for the GPU back end.
func (b *Backends) OnlyGPUs() bool { return b.rank.Settings.Backend == gpuBackend }

func (b *Backends) openCPU() (isGonum bool, err error) {
	s := &b.rank.Settings
	isGonum = s.Backend == gonumBackend
	if !isGonum {
		b.cpu, err = cpu.Vendor(s.BLASLib)
		anyWillDo := s.Backend == autoBackend && s.BLASLib == ""
		isGonum = anyWillDo && errors.Is(err, cpu.ErrNotFound)
		if isGonum {
			b.Notes = append(b.Notes, err.Error())
		} else if err != nil {
			return false, err
		}
	}
	if isGonum {
		b.cpu = cpu.Gonum()
	}
	b.cpu.SetThreads(b.rank.Threads)
	if s.ThreeM {
		b.cpu3M, b.no3M = b.cpu.With3M()
	}
	return isGonum, nil
}

// For returns the back end for a product. On GPUs, only a worker may use it.
func (b *Backends) For(onGPU bool, kind dense.Kind) (backend.Backend, error) {
	if onGPU {
		return b.gpu, nil
	}
	return b.CPU(kind)
}

// CPU returns the back end for a product on the host.
func (b *Backends) CPU(kind dense.Kind) (*cpu.BLAS, error) {
	if b.rank.Settings.ThreeM && kind.IsComplex() {
		return b.cpu3M, b.no3M
	}
	return b.cpu, nil
}

// Describe returns a back end's name in COSMA_BACKEND, and what it runs on, for people.
func (b *Backends) Describe(onGPU bool) (name, runsOn string) {
	m := &b.rank.Machine
	switch {
	case onGPU && b.gpu != nil:
		return gpuBackend, b.gpu.Device().Info().Name
	case onGPU:
		return gpuBackend, m.GPUOf(m.GPUs.Workers[0]).Name
	case m.OnGonum:
		return gonumBackend, b.BLAS()
	}
	return cpuBackend, b.BLAS()
}

// BLAS names this rank's library. It is empty with the GPU back end.
func (b *Backends) BLAS() string {
	if b.cpu == nil {
		return ""
	}
	return b.cpu.Info().String()
}
