package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/gocosma/gocosma/internal/backend/cpu"
	"github.com/gocosma/gocosma/internal/mem"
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

// found records a problem, once.
func (d *diagnosis) found(err error) {
	if err != nil && !slices.Contains(d.Problems, err.Error()) {
		d.Problems = append(d.Problems, err.Error())
	}
}

// note records a context's notes, once. It leaves out the note that there is no
// BLAS, which the doctor reports as a problem.
func (d *diagnosis) note(notes []string) {
	for _, note := range notes {
		if !slices.Contains(d.Notes, note) && !strings.Contains(note, cpu.ErrNotFound.Error()) {
			d.Notes = append(d.Notes, note)
		}
	}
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
