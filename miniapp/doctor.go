package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device/cuda"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/libmpi"
)

// tryMPI starts MPI with no launcher, only to see it. To have none is no error.
func tryMPI() error {
	_, err := libmpi.Start()
	if errors.Is(err, libmpi.ErrAlone) {
		return nil
	}
	return err
}

// newDiagnosis reports what one process can see for itself.
func newDiagnosis(mpiErr error) *diagnosis {
	mpi := libmpi.Describe()
	d := &diagnosis{
		Launcher:    mpi.Launcher,
		Ranks:       mpi.LauncherRanks,
		MPI:         mpi.Vendor,
		MPIPath:     mpi.Path,
		ABI:         mpi.ABI,
		ThreadLevel: mpi.ThreadLevel,
		ComplexType: mpi.ComplexType,
		GPUAware:    mpi.DeviceAware,
		GPUUnaware:  mpi.DeviceUnaware,
		OtherMPIs:   mpi.Others,
		Memory:      host.AvailableMemory(),
		Problems:    []string{}, // in JSON an empty list, and not null
	}
	if mpiErr == nil && !mpi.Loaded {
		d.Notes = append(d.Notes, "without MPI, ranks are goroutines (--ranks N): install Open MPI or MPICH to use several nodes")
	}
	if mpi.Doubt.Note != "" {
		d.Notes = append(d.Notes, mpi.Doubt.Note)
	}
	d.found(mpiErr)
	return d
}

// doubtAboutMPI returns why this rank's MPI may not be the one that was meant.
func doubtAboutMPI() error {
	problem := libmpi.Describe().Doubt.Problem
	if problem == "" {
		return nil
	}
	return errors.New(problem)
}

// diagnose looks at every layer in turn, and goes on after a problem where it can.
func (j *job) diagnose() error {
	ctx, ctxErr := j.newContext()
	d := newDiagnosis(j.mpiErr)
	d.Ranks = j.world.Size()
	d.Settings = j.env.Effective()
	d.Notes = append(d.Notes, j.unknownSettings()...)
	d.found(comm.Agree(j.world, doubtAboutMPI()))
	d.found(ctxErr)
	if ctxErr == nil {
		j.examine(ctx, d)
	}
	d.found(j.gatherNotes(d))
	printErr := j.onRoot(func() error { return emit(j.options, d, d.text()) })
	return cmp.Or(printErr, d.verdict())
}

// gatherNotes adds the other ranks' notes, since only the rank that opened a GPU
// has the notes on it.
func (j *job) gatherNotes(d *diagnosis) error {
	all, err := comm.AllGather(j.world, d.Notes)
	d.note(slices.Concat(all...))
	return err
}

// whyNoGPU returns what CUDA's driver says on this rank.
func whyNoGPU() string {
	_, err := cuda.Driver{}.Devices()
	if err != nil {
		return err.Error()
	}
	return "CUDA sees no device"
}

// examine adds what a context shows, and tries products in it.
func (j *job) examine(ctx *cosma.Context, d *diagnosis) {
	info := ctx.Info()
	d.Nodes = info.Nodes
	d.Transport = info.Transport
	d.BLAS = info.BLAS
	d.GPUs = info.GPUs
	d.SharedMemory = info.SharedMemory
	d.Settings = info.Settings

	backend := cmp.Or(j.options.backend, j.env.Backend)
	var blasErr error
	if backend != "gonum" {
		d.BLASPath, blasErr = j.findBLAS()
	}
	d.found(comm.Agree(j.world, blasErr))
	d.note(info.Notes)
	hasGPUs := len(info.GPUs) > 0
	if !hasGPUs && backend == "auto" {
		d.NoGPU = whyNoGPU()
	}

	passed := j.tryProducts(ctx, d)
	// Left to choose, the library keeps such small products off the GPU.
	if passed && hasGPUs && backend == "auto" {
		onGPU, err := j.newContext(cosma.WithBackend(cosma.GPU))
		if err != nil {
			d.found(err)
			return
		}
		j.tryProducts(onGPU, d)
	}
}

// findBLAS returns the path of the vendor's BLAS that this rank loads.
func (j *job) findBLAS() (string, error) {
	vendor, err := cpu.Vendor(j.env.BLASLib)
	if err != nil {
		return "", err
	}
	return vendor.Info().Path, nil
}

// tryProducts runs a small checked product in each type. If all work, it closes
// the context and returns true.
func (j *job) tryProducts(ctx *cosma.Context, d *diagnosis) bool {
	passed := true
	for _, kind := range []dense.Kind{dense.Float32, dense.Float64, dense.Complex64, dense.Complex128} {
		p := &problem{
			routine: level3.Gemm,
			m:       211, n: 193, k: 257,
			kind:  kind,
			alpha: 0.5, beta: -2,
			a: randomA, b: randomB, c: randomC,
			repetitions: 1,
			test:        true,
		}
		r := j.newReport(p)
		err := j.multiply(ctx, p, r)
		if err == nil {
			d.Products = append(d.Products, fmt.Sprintf("%v: correct on %s", kind, r.Backend))
			continue
		}
		passed = false
		d.Products = append(d.Products, kind.String()+": FAILED")
		if errors.Is(err, cosma.ErrMemory) {
			d.found(fmt.Errorf("%w; raise the limit, or start fewer ranks on each node", err))
			break
		}
		d.found(fmt.Errorf("%w; to find the layer at fault, try --backend gonum, then COSMA_SHARED_MEMORY=OFF", err))
	}
	d.note(ctx.Info().Notes) // opening a GPU may have added some
	if passed {
		d.found(ctx.Close())
	}
	return passed
}
