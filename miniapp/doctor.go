package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device/cuda"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// diagnosis is the report of --doctor. A problem names its cure.
type diagnosis struct {
	Launcher     string   `json:"launcher"`
	Ranks        int      `json:"ranks"`
	Nodes        int      `json:"nodes"`
	Transport    string   `json:"transport"`
	MPI          string   `json:"mpi"`
	MPIPath      string   `json:"mpi_path"`
	ABI          string   `json:"mpi_abi"`
	ThreadLevel  string   `json:"mpi_thread_level"`
	ComplexType  string   `json:"mpi_complex_type"`
	GPUAware     bool     `json:"mpi_gpu_aware"`
	GPUUnaware   string   `json:"mpi_gpu_unaware_cause"`
	OtherMPIs    []string `json:"other_mpis"`
	BLAS         string   `json:"blas"`
	BLASPath     string   `json:"blas_path"`
	GPUs         []string `json:"gpus"`
	NoGPU        string   `json:"no_gpu_cause"`
	SharedMemory string   `json:"shared_memory"`
	Memory       int64    `json:"available_memory_bytes"`
	Settings     []string `json:"settings"`
	Products     []string `json:"products"`
	Notes        []string `json:"notes"`
	Problems     []string `json:"problems"`
}

// tryMPI starts MPI with no launcher, only to see it. To have none is no error.
func tryMPI() error {
	if _, err := libmpi.Start(); !errors.Is(err, libmpi.ErrAlone) {
		return err
	}
	return nil
}

// newDiagnosis reports what one process can see for itself.
func newDiagnosis(mpiErr error) *diagnosis {
	mpi := libmpi.Describe()
	d := &diagnosis{
		Launcher: mpi.Launcher, Ranks: mpi.LauncherRanks,
		MPI: mpi.Vendor, MPIPath: mpi.Path, ABI: mpi.ABI, ThreadLevel: mpi.ThreadLevel, ComplexType: mpi.ComplexType,
		GPUAware: mpi.DeviceAware, GPUUnaware: mpi.DeviceUnaware,
		OtherMPIs: mpi.Others, Memory: host.AvailableMemory(), Problems: []string{},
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

// found records a problem, once.
func (d *diagnosis) found(err error) {
	if err != nil && !slices.Contains(d.Problems, err.Error()) {
		d.Problems = append(d.Problems, err.Error())
	}
}

// note records a context's notes, once. That of a missing BLAS is a problem instead.
func (d *diagnosis) note(notes []string) {
	for _, note := range notes {
		if !slices.Contains(d.Notes, note) && !strings.Contains(note, cpu.ErrNotFound.Error()) {
			d.Notes = append(d.Notes, note)
		}
	}
}

// diagnose looks at every layer in turn, and goes on after a problem where it can.
func (j *job) diagnose() error {
	ctx, ctxErr := j.newContext()
	d := newDiagnosis(j.mpiErr)
	d.Ranks, d.Settings = j.world.Size(), j.env.Effective()
	d.Notes = append(d.Notes, j.unknownSettings()...)
	d.found(j.conn.Check("the search for an MPI", doubtAboutMPI()))
	d.found(ctxErr)
	if ctxErr == nil {
		j.examine(ctx, d)
	}
	d.found(j.gatherNotes(d))
	return cmp.Or(j.onRoot(func() error { return emit(j.json, d, d.text()) }), d.verdict())
}

// gatherNotes adds the other ranks' notes, since only a GPU's driver has that GPU's.
func (j *job) gatherNotes(d *diagnosis) error {
	const step = "the doctor's notes"
	err := j.conn.Check(step, nil)
	if err != nil {
		return err
	}
	all, err := wire.Gather(j.conn, step, d.Notes)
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

func (j *job) examine(ctx *cosma.Context, d *diagnosis) {
	info := ctx.Info()
	d.Nodes, d.Transport, d.BLAS, d.GPUs = info.Nodes, info.Transport, info.BLAS, info.GPUs
	d.SharedMemory, d.Settings = info.SharedMemory, info.Settings
	var blasErr error
	backend := cmp.Or(j.backend, j.env.Backend)
	if backend != "gonum" {
		var vendor *cpu.BLAS
		if vendor, blasErr = cpu.Vendor(j.env.BLASLib); blasErr == nil {
			d.BLASPath = vendor.Info().Path
		}
	}
	d.found(j.conn.Check("the search for a BLAS", blasErr))
	d.note(info.Notes)
	if len(info.GPUs) == 0 && backend == "auto" {
		d.NoGPU = whyNoGPU()
	}
	// Left to choose, the library would keep such small products off the GPU.
	if j.tryProducts(ctx, d) && len(info.GPUs) > 0 && backend == "auto" {
		onGPU, err := j.newContext(cosma.WithBackend(cosma.GPU))
		if d.found(err); err == nil {
			j.tryProducts(onGPU, d)
		}
	}
}

// tryProducts runs a small checked product in each type. If all work, it closes
// the context and returns true.
func (j *job) tryProducts(ctx *cosma.Context, d *diagnosis) bool {
	passed := true
	for _, kind := range []dense.Kind{dense.Float32, dense.Float64, dense.Complex64, dense.Complex128} {
		p := &problem{
			m: 211, n: 193, k: 257, kind: kind, alpha: 0.5, beta: -2, repetitions: 1, test: true,
			a: source{seed: 1}, b: source{seed: 2}, c: source{seed: 3},
		}
		r := j.newReport(p)
		if err := j.multiply(ctx, p, r); err != nil {
			d.Products, passed = append(d.Products, kind.String()+": FAILED"), false
			if errors.Is(err, cosma.ErrMemory) {
				d.found(fmt.Errorf("%w; raise the limit, or start fewer ranks on each node", err))
				break
			}
			d.found(fmt.Errorf("%w; to find the layer at fault, try --backend gonum, then COSMA_SHARED_MEMORY=OFF", err))
			continue
		}
		d.Products = append(d.Products, fmt.Sprintf("%v: correct on %s", kind, r.Backend))
	}
	d.note(ctx.Info().Notes) // a GPU has its own once it is open
	if passed {
		d.found(ctx.Close())
	}
	return passed
}

// verdict is the same on all ranks, since they agree on every problem.
func (d *diagnosis) verdict() error {
	if len(d.Problems) == 0 {
		return nil
	}
	return fmt.Errorf("the doctor found %s", english.Plural(len(d.Problems), "problem", ""))
}

func (d *diagnosis) gpuAwareness() string {
	switch {
	case d.ThreadLevel == "": // MPI has not started
		return ""
	case d.GPUAware:
		return "yes"
	}
	return "no" + prefixed("; ", d.GPUUnaware)
}

func (d *diagnosis) text() string {
	var t table
	t.add("Launcher", cmp.Or(d.Launcher, "none"))
	if d.Nodes > 0 {
		t.addf("Ranks", "%d on %s, %s", d.Ranks, english.Plural(d.Nodes, "node", ""), d.Transport)
	}
	t.add("MPI", cmp.Or(d.MPI, "none")+prefixed(", ", d.MPIPath))
	t.add("MPI ABI", d.ABI)
	t.add("Thread level", d.ThreadLevel)
	t.add("Complex type", d.ComplexType)
	t.add("GPU-aware MPI", d.gpuAwareness())
	t.add("Other MPI", d.OtherMPIs...)
	t.add("BLAS", d.BLAS+prefixed(", ", d.BLASPath))
	t.add("GPU", d.GPUs...)
	if d.Nodes > 0 && len(d.GPUs) == 0 {
		t.add("GPU", "none"+prefixed("; ", d.NoGPU))
	}
	t.add("Shared memory", d.SharedMemory)
	if d.Memory > 0 {
		t.addf("Memory", "%s available on the first node", mem.Format(d.Memory))
	}
	t.add("Setting", d.Settings...)
	t.add("Product", d.Products...)
	t.add("Note", d.Notes...)
	t.add("PROBLEM", d.Problems...)
	if len(d.Problems) == 0 {
		t.add("Verdict", "no problems")
	}
	return t.String()
}
