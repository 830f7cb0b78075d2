package engine

import (
	"iter"
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
)

// FirstPanels yields the first panel of each tile of a product's schedule, with
// sizes but no addresses, for [backend.Backend.Reserve].
func (s *Schedule) FirstPanels(p *Product) iter.Seq[*backend.Panel] {
	cellsOnDevice := [operands]bool{opA: p.A.OnDevice, opB: p.B.OnDevice, opC: p.C.OnDevice}
	view := func(r region) dense.View {
		v := dense.View{Rows: r.m, Cols: r.n, Kind: s.kind, OnDevice: s.space[r.area] == Device}
		if r.area < buffersOf {
			v.OnDevice = cellsOnDevice[r.area-cellsOf]
		}
		return v
	}
	return func(yield func(*backend.Panel) bool) {
		for _, o := range s.ops {
			m, ok := o.(*multiplyOp)
			if !ok || !m.first {
				continue
			}
			gemm := dense.Gemm{OpA: m.opA, OpB: m.opB, A: view(m.of[opA]), B: view(m.of[opB]), C: view(m.of[opC])}
			if !yield(&backend.Panel{Gemm: gemm, First: true, Last: m.last}) {
				return
			}
		}
	}
}

// SharedReads returns the parts of the shared workspace that this rank multiplies on.
func (s *Schedule) SharedReads() []mem.Span {
	spans := map[mem.Span]bool{}
	for _, o := range s.ops {
		m, ok := o.(*multiplyOp)
		if !ok {
			continue
		}
		for _, r := range m.of {
			if r.area >= buffersOf && s.space[r.area] == Shared {
				first := r.at + r.cols[0].start*r.stride
				spans[mem.Span{Offset: s.offset[r.area] + first*s.kind.Size(), Size: r.n * r.stride * s.kind.Size()}] = true
			}
		}
	}
	return slices.Collect(maps.Keys(spans))
}

// ArraysOf returns the arrays in which some ranks own a cell, as bytes of the allocation.
func (s Storage) ArraysOf(d *Distribution, kind dense.Kind, ranks []int) []mem.Span {
	spans := map[mem.Span]bool{}
	for cell, p := range s.cells {
		if slices.Contains(ranks, d.Owner(cell, 0)) {
			spans[mem.Span{Offset: p.array.start * kind.Size(), Size: p.array.len * kind.Size()}] = true
		}
	}
	return slices.Collect(maps.Keys(spans))
}
