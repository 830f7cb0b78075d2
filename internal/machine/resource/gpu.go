package resource

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
)

// GPU returns this rank's GPU, if it has been opened.
func (b *Backends) GPU() (gpu *pipeline.Backend, isOpen bool) { return b.gpu, b.gpu != nil }

// OpenGPU returns this rank's GPU, and creates its CUDA context if it has none yet.
func (b *Backends) OpenGPU() (*pipeline.Backend, error) {
	if b.gpu != nil {
		return b.gpu, nil
	}
	r := b.rank
	role := r.Role()
	if !role.HasGPU {
		return nil, fmt.Errorf("no GPU is available: %s; request one from the scheduler, or keep the product on the CPU", r.noGPU)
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

// TakeTally returns what this rank's GPU has emulated since the last call.
func (b *Backends) TakeTally() backend.Tally {
	if b.gpu == nil {
		return backend.Tally{}
	}
	defer b.gpu.ResetTally()
	return b.gpu.Tally()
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
