package main

import (
	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/internal/cli/level3"
)

func list[V any](values ...V) []V { return values }

func cubes(sizes ...int) (shapes []job.Shape) {
	for _, size := range sizes {
		shapes = append(shapes, job.Shape{M: size, N: size, K: size})
	}
	return shapes
}

// plain is the sweep of a command line without flags.
var plain = sweep{
	backends: list("cpu"),
	types:    list("double"),
	shapes:   cubes(2048),
	betas:    list(0.0),
	ranks:    list(2),
	data:     list(job.Uniform),
	routines: list(level3.Gemm),
	sides:    list(level3.Left),
	uplos:    list(level3.Lower),
	diags:    list(level3.NonUnit),
	layouts:  list(job.Native),
	variants: list("default"),
	peers:    list(job.ScaLAPACK, job.CublasXt, job.COSMA),
	effort:   job.Effort{Reps: 3, Seconds: 3},
}

var bothLayouts = list(job.Native, job.BlockCyclic)

// simulated is the sweep of --simulate, whose shapes are yet to be given.
var simulated = sweep{backends: list("gpu"), ranks: list(64), layouts: bothLayouts}.over(plain)

// simulatedSuite returns the sweeps of --simulate without --shapes.
func simulatedSuite() []sweep {
	longK := job.Shape{M: 17408, N: 17408, K: 3735552}
	shortK := job.Shape{M: 262144, N: 262144, K: 4096}
	return []sweep{
		sweep{shapes: append(cubes(131072, 65536), longK, shortK)}.over(simulated),
		sweep{shapes: cubes(131072), ranks: list(256)}.over(simulated),
	}
}

var suites = map[string][]sweep{
	"cpu":       cpuSuite(),
	"gpu":       gpuSuite(),
	"emulation": emulationSuite(),
	"routines":  routinesSuite(),
	"quick":     quickSuite(),
}

func cpuSuite() (suite []sweep) {
	base := sweep{ranks: list(16)}.over(plain)
	for _, s := range []sweep{
		{types: list("zdouble"), shapes: cubes(746)},
		{shapes: append(cubes(4096, 8192), job.Shape{M: 1088, N: 1088, K: 131072}, job.Shape{M: 16384, N: 16384, K: 256})},
		{shapes: cubes(4096), ranks: list(13)},
	} {
		s = s.over(base)
		inBothLayouts := sweep{layouts: bothLayouts}.over(s)
		withoutSharedMemory := sweep{variants: list("no-shm")}.over(inBothLayouts)
		suite = append(suite, inBothLayouts, withoutSharedMemory)
	}
	capped := sweep{shapes: cubes(8192), variants: list("cap=1.25")}.over(base)
	return append(suite, capped)
}

func gpuSuite() (suite []sweep) {
	base := sweep{backends: list("gpu"), ranks: list(1)}.over(plain)
	base.effort = job.Effort{Reps: 2, Seconds: 1}
	alone := list("none")
	for _, s := range []sweep{
		{types: list("zdouble"), shapes: cubes(746)},
		{shapes: cubes(4096, 8192, 16384, 32768)},
		{types: list("zdouble"), shapes: cubes(8192, 16384)},
		{shapes: list(job.Shape{M: 4096, N: 4096, K: 131072}, job.Shape{M: 16384, N: 16384, K: 1024})},
		{shapes: cubes(16384), variants: list("pageable", "resident")},
		{shapes: cubes(32768), variants: list("gpu-cap=0.333")},
		{types: list("zdouble"), shapes: cubes(16384), variants: list("3m")},
		{shapes: cubes(16384), ranks: list(4, 16), layouts: bothLayouts, peers: alone},
		{types: list("zdouble"), shapes: cubes(746), ranks: list(64), peers: alone},
	} {
		suite = append(suite, s.over(base))
	}
	return suite
}

func emulationSuite() (suite []sweep) {
	base := sweep{backends: list("gpu"), ranks: list(1), data: list(job.Normal), peers: list("none")}.over(plain)
	base.effort = job.Effort{Reps: 3, Seconds: 0.5}
	emulated := list("resident+emulated", "emulated")
	offAndOn := list("resident", "resident+emulated", "default", "emulated")
	shallow := job.Shape{M: 16384, N: 16384, K: 256}
	for _, s := range []sweep{
		{types: list("double", "zdouble", "float"), shapes: cubes(16384), variants: emulated},
		{types: list("zfloat"), shapes: cubes(16384), variants: list("resident+emulated")},
		{shapes: cubes(32768), variants: emulated},
		// The library should refuse to emulate these, for their size or for their data.
		{shapes: append(cubes(2048, 4096), shallow), variants: offAndOn},
		{shapes: cubes(16384), data: list(job.Decaying), variants: offAndOn},
	} {
		suite = append(suite, s.over(base))
	}
	return suite
}

func routinesSuite() []sweep {
	base := sweep{ranks: list(16), layouts: list(job.BlockCyclic), peers: list(job.ScaLAPACK)}.over(plain)
	hermitian := list(level3.Gemm, level3.Hemm, level3.Herk, level3.Her2k)
	return []sweep{
		sweep{routines: level3.Routines, shapes: cubes(6144)}.over(base),
		sweep{routines: hermitian, types: list("zdouble"), shapes: cubes(3072)}.over(base),
	}
}

func quickSuite() []sweep {
	base := sweep{layouts: bothLayouts}.over(plain)
	base.effort = job.Effort{Reps: 3, Seconds: 0.2}
	return []sweep{
		sweep{types: list("zdouble"), shapes: cubes(256), variants: list("default", "no-shm")}.over(base),
		sweep{shapes: list(job.Shape{M: 512, N: 512, K: 512}, job.Shape{M: 128, N: 128, K: 8192})}.over(base),
	}
}
