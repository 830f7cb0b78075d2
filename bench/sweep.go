package main

import (
	"cmp"
	"slices"

	"github.com/gocosma/gocosma/bench/internal/job"
	"github.com/gocosma/gocosma/bench/internal/report"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/cli/level3"
)

// sweep stands for every combination of the values in its lists.
type sweep struct {
	// These lists choose the products.
	backends   []string
	types      []string
	transposes []cli.Transposes // pairs for gemm, and single letters for the other routines
	shapes     []job.Shape
	betas      []float64
	ranks      []int
	data       []job.Data // only for gemm

	// These choose the routines, each of which ignores the lists that it does not take.
	routines []level3.Routine
	sides    []level3.Side
	uplos    []level3.Uplo
	diags    []level3.Diag

	// These choose what is timed on each product.
	layouts  []string
	variants []string
	peers    []string

	effort job.Effort
	// baseRanks is the rank count from which weak scaling grows the shapes, or 0 for the fewest.
	baseRanks int
}

// over returns the lists of s, and those of base where s has none. The effort is base's.
func (s sweep) over(base sweep) sweep {
	return sweep{
		backends:   or(s.backends, base.backends),
		types:      or(s.types, base.types),
		transposes: or(s.transposes, base.transposes),
		shapes:     or(s.shapes, base.shapes),
		betas:      or(s.betas, base.betas),
		ranks:      or(s.ranks, base.ranks),
		data:       or(s.data, base.data),
		routines:   or(s.routines, base.routines),
		sides:      or(s.sides, base.sides),
		uplos:      or(s.uplos, base.uplos),
		diags:      or(s.diags, base.diags),
		layouts:    or(s.layouts, base.layouts),
		variants:   or(s.variants, base.variants),
		peers:      or(s.peers, base.peers),
		effort:     base.effort,
		baseRanks:  cmp.Or(s.baseRanks, base.baseRanks),
	}
}

func or[V any](first, second []V) []V {
	if first != nil {
		return first
	}
	return second
}

// expand returns the cases of some sweeps, by rising rank count so that each
// count needs one launch. Entries on the same product join one case.
func expand(sweeps []sweep, scaling report.Scaling) (cases []job.Case) {
	for _, s := range sweeps {
		for _, p := range s.products(scaling) {
			i := slices.IndexFunc(cases, func(c job.Case) bool { return c.Product == p })
			if i < 0 {
				i = len(cases)
				cases = append(cases, job.Case{Product: p, Effort: s.effort})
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

// products returns every combination of the lists that choose products. Under
// weak scaling, a shape is that of the base rank count, and its volume grows with the ranks.
func (s sweep) products(scaling report.Scaling) []job.Product {
	all := []job.Product{{}}
	all = cross(all, s.backends, func(p *job.Product, v string) { p.Backend = v })
	all = cross(all, s.types, func(p *job.Product, v string) { p.Type = v })
	all = cross(all, s.shapes, func(p *job.Product, v job.Shape) { p.Base = v })
	all = cross(all, s.forms(), func(p *job.Product, v form) { *p = v.on(*p) })
	all = cross(all, s.betas, func(p *job.Product, v float64) {
		if !p.IsRoutine() || p.Routine.Signature().HasBeta() {
			p.Beta = v
		}
	})
	all = cross(all, s.data, func(p *job.Product, v job.Data) {
		if !p.IsRoutine() {
			p.Data = v
		}
	})
	all = cross(all, s.ranks, func(p *job.Product, v int) { p.Ranks = v })
	baseRanks := cmp.Or(s.baseRanks, slices.Min(s.ranks))
	for i := range all {
		p := &all[i]
		p.Shape = p.Base
		if scaling == report.Weak {
			growth := float64(p.Ranks) / float64(baseRanks)
			p.Shape = p.Base.Grow(growth)
		}
	}
	return all
}

// cross returns a copy of each item for each value, which set stores in the copy.
func cross[I, V any](items []I, values []V, set func(*I, V)) (all []I) {
	for _, item := range items {
		for _, v := range values {
			changed := item
			set(&changed, v)
			all = append(all, changed)
		}
	}
	return all
}

// entries returns what is timed on a product: in each layout, our variants and then the peers.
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
		return layout == job.Native && p.Backend == "gpu" && p.Ranks == 1 && !p.IsRoutine()
	}
	return isProgram(peer) && p.Backend != "gonum" && !p.IsRoutine()
}
