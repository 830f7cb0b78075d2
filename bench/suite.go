package main

import (
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
)

// sweep stands for every combination of the values in its lists.
type sweep struct {
	backends, types, transposes []string
	shapes                      []job.Shape
	betas                       []float64
	ranks                       []int
	layouts, variants, peers    []string
	effort                      job.Effort
}

// over returns base with each field replaced that s has.
func (s sweep) over(base sweep) sweep {
	return sweep{
		backends: or(s.backends, base.backends), types: or(s.types, base.types), transposes: or(s.transposes, base.transposes),
		shapes: or(s.shapes, base.shapes), betas: or(s.betas, base.betas), ranks: or(s.ranks, base.ranks),
		layouts: or(s.layouts, base.layouts), variants: or(s.variants, base.variants), peers: or(s.peers, base.peers),
		effort: base.effort,
	}
}

func or[V any](first, second []V) []V {
	if first != nil {
		return first
	}
	return second
}

func list[V any](values ...V) []V { return values }

func cubes(sizes ...int) (shapes []job.Shape) {
	for _, size := range sizes {
		shapes = append(shapes, job.Shape{M: size, N: size, K: size})
	}
	return shapes
}

// plain is the sweep of a command line without flags.
var plain = sweep{
	backends: list("cpu"), types: list("double"), transposes: list("NN"), shapes: cubes(2048), betas: list(0.0), ranks: list(2),
	layouts: list(job.Native), variants: list("default"), peers: list(job.ScaLAPACK, job.CublasXt, job.COSMA),
	effort: job.Effort{Reps: 3, Seconds: 3},
}

var bothLayouts = list(job.Native, job.BlockCyclic)

var suites = map[string][]sweep{"cpu": cpuSuite(), "gpu": gpuSuite(), "quick": quickSuite()}

func cpuSuite() (suite []sweep) {
	base := sweep{ranks: list(16)}.over(plain)
	for _, s := range []sweep{
		{types: list("zdouble"), shapes: cubes(746)},
		{shapes: append(cubes(4096, 8192), job.Shape{M: 1088, N: 1088, K: 131072}, job.Shape{M: 16384, N: 16384, K: 256})},
		{shapes: cubes(4096), ranks: list(13)},
	} {
		s = s.over(base)
		suite = append(suite, sweep{layouts: bothLayouts}.over(s), sweep{variants: list("no-shm")}.over(s))
	}
	return append(suite, sweep{shapes: cubes(8192), variants: list("cap=1.25")}.over(base))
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

func quickSuite() []sweep {
	base := sweep{layouts: bothLayouts}.over(plain)
	base.effort = job.Effort{Reps: 3, Seconds: 0.2}
	return []sweep{
		sweep{types: list("zdouble"), shapes: cubes(256), variants: list("default", "no-shm")}.over(base),
		sweep{shapes: list(job.Shape{M: 512, N: 512, K: 512}, job.Shape{M: 128, N: 128, K: 8192})}.over(base),
	}
}

// expand returns the cases of some sweeps, by rising rank count so that each
// count needs one launch. Entries on the same product join one case.
func expand(sweeps []sweep, weak bool) (cases []job.Case) {
	for _, s := range sweeps {
		for _, p := range s.products(weak) {
			i := slices.IndexFunc(cases, func(c job.Case) bool { return c.Product == p })
			if i < 0 {
				i, cases = len(cases), append(cases, job.Case{Product: p, Effort: s.effort})
			}
			for _, e := range s.entries(p) {
				if !slices.Contains(cases[i].Entries, e) {
					cases[i].Entries = append(cases[i].Entries, e)
				}
			}
		}
	}
	slices.SortStableFunc(cases, func(a, b job.Case) int { return a.Ranks - b.Ranks })
	return cases
}

func (s sweep) products(weak bool) []job.Product {
	all := []job.Product{{}}
	all = cross(all, s.backends, func(p *job.Product, v string) { p.Backend = v })
	all = cross(all, s.types, func(p *job.Product, v string) { p.Type = v })
	all = cross(all, s.shapes, func(p *job.Product, v job.Shape) { p.Shape, p.Base = v, v })
	all = cross(all, s.transposes, func(p *job.Product, v string) { p.Transpose = v })
	all = cross(all, s.betas, func(p *job.Product, v float64) { p.Beta = v })
	return cross(all, s.ranks, func(p *job.Product, v int) {
		if p.Ranks = v; weak {
			p.Shape = p.Base.Grow(float64(v) / float64(slices.Min(s.ranks)))
		}
	})
}

func cross[V any](products []job.Product, values []V, set func(*job.Product, V)) (all []job.Product) {
	for _, p := range products {
		for _, v := range values {
			set(&p, v)
			all = append(all, p)
		}
	}
	return all
}

func (s sweep) entries(p job.Product) (entries []job.Entry) {
	for _, layout := range s.layouts {
		for _, variant := range s.variants {
			if variant == "default" {
				variant = ""
			}
			entries = append(entries, job.Entry{Name: job.Ours, Layout: layout, Variant: variant})
		}
		for _, peer := range s.peers {
			if competes(peer, layout, p) {
				entries = append(entries, job.Entry{Name: peer, Layout: layout})
			}
		}
	}
	return entries
}

// competes reports whether a peer does the same job on the same hardware.
func competes(peer, layout string, p job.Product) bool {
	switch peer {
	case job.ScaLAPACK:
		return layout == job.BlockCyclic && p.Backend == "cpu"
	case job.CublasXt:
		return layout == job.Native && p.Backend == "gpu" && p.Ranks == 1
	}
	return isProgram(peer) && p.Backend != "gonum"
}
