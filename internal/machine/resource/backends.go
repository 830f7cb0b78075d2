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
	b.Notes = r.Machine.GPUNotes()
	ours := r.Machine.RanksOnHost(r.Number)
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
	return r.Conn.Agree(wire.Ballot{Step: "New", Err: err}, wire.Any(&r.Machine.OnGonum))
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

// GPU returns this rank's GPU, if it has been opened.
func (b *Backends) GPU() (gpu *pipeline.Backend, isOpen bool) { return b.gpu, b.gpu != nil }

// OpenGPU returns this rank's GPU, and creates its CUDA context if it has none yet.
func (b *Backends) OpenGPU() (*pipeline.Backend, error) {
	if b.gpu != nil {
		return b.gpu, nil
	}
	r := b.rank
	role := r.Machine.GPUs.Roles[r.Number]
	if !role.HasGPU {
		return nil, fmt.Errorf("no GPU is available: %s; request one from the scheduler, or keep the product on the CPU", r.Seat().NoGPU)
	}
	opened, err := r.driver.Open(role.Ordinal)
	if err != nil {
		return nil, fmt.Errorf("cannot open the GPU: %w", err)
	}
	b.Notes = append(b.Notes, opened.Info().Notes...)
	b.gpu = pipeline.New(opened, pipeline.Config{
		GPU:     r.Settings.GPU,
		ThreeM:  r.Settings.ThreeM,
		Threads: r.Threads,
		Sharers: role.Sharers,
		Frugal:  r.Settings.Memory > 0,
	})
	return b.gpu, nil
}

// StartGPUs has the GPUs' workers open them. It is collective, until it has succeeded.
func (b *Backends) StartGPUs() error {
	if b.gpusStarted {
		return nil
	}
	var err error
	workers := b.rank.Machine.GPUs.Workers
	if len(workers) == 0 || slices.Contains(workers, b.rank.Number) {
		_, err = b.OpenGPU() // with no workers, to learn why
	}
	err = b.rank.Conn.Check("opening the GPUs", err)
	b.gpusStarted = err == nil
	return err
}

// TryGPUs is StartGPUs for a product that the CPUs could compute too. Only a
// broken connection is an error.
func (b *Backends) TryGPUs() (started bool, err error) {
	if b.gpusFailed {
		return false, nil
	}
	err = b.StartGPUs()
	if err == nil || b.rank.Conn.Broken() != nil {
		return err == nil, err
	}
	b.gpusFailed = true
	b.Notes = append(b.Notes, "the GPU is not used: "+err.Error())
	b.rank.warnOnce("the GPU is not used", err)
	return false, nil
}

// For returns the back end for a product. On GPUs, only a worker may use it.
func (b *Backends) For(onGPU bool, kind dense.Kind) (backend.Backend, error) {
	switch {
	case onGPU:
		return b.gpu, nil
	case b.rank.Settings.ThreeM && kind.IsComplex():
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

// HasShrunk reports whether this rank's GPU has given up memory that was reserved.
func (b *Backends) HasShrunk() bool { return b.gpu != nil && b.gpu.HasShrunk() }

// ForgetReserved ends the epoch, so that products on GPUs reserve their memory
// again. All ranks do so together, if any has shrunk.
func (b *Backends) ForgetReserved() {
	b.epoch++
	if b.gpu != nil {
		b.gpu.ForgetReserved()
	}
}

// Epoch is the same for as long as what was reserved on the GPUs stays reserved.
func (b *Backends) Epoch() int { return b.epoch }

// CopyOnGPU sets dst = alpha·src and waits for it. This rank's GPU must be open.
func (b *Backends) CopyOnGPU(dst, src dense.View, alpha complex128) error {
	whole := dense.Copy{Dst: dst, Src: src, Rows: []dense.Run{{Len: dst.Rows}}, Cols: []dense.Run{{Len: dst.Cols}}, Alpha: alpha}
	return errors.Join(b.gpu.Copy(&whole), b.gpu.Sync())
}
