package schedule

import (
	"iter"
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/mem"
)

// SentTo returns the bytes sent to the peers that satisfy a condition.
func (s *Schedule) SentTo(condition func(peer int) bool) (bytes int) {
	for _, instruction := range s.Instructions {
		send, isSend := instruction.(*Send)
		if isSend && condition(send.Peer) {
			bytes += send.Count * s.Kind.Size()
		}
	}
	return bytes
}

// terms yields what the rank multiplies, in order.
func (s *Schedule) terms() iter.Seq[*Term] {
	return func(yield func(*Term) bool) {
		for _, instruction := range s.Instructions {
			more := true
			switch in := instruction.(type) {
			case *Multiply:
				more = yield((*Term)(in))
			case *StartMultiply:
				more = yield((*Term)(in))
			}
			if !more {
				return
			}
		}
	}
}

// FirstTerms yields the first term of each tile, with sizes but no addresses,
// for [backend.Backend.Reserve].
func (s *Schedule) FirstTerms() iter.Seq[*backend.Term] {
	shape := func(r Region) dense.View {
		onDevice := s.Extent(r.Array.Area).Space == machine.Device
		return dense.View{Rows: r.Rows.Len, Cols: r.Cols.Len, Kind: s.Kind, OnDevice: onDevice}
	}
	return func(yield func(*backend.Term) bool) {
		for p := range s.terms() {
			if !p.First {
				continue
			}
			gemm := dense.Gemm{OpA: p.OpA, OpB: p.OpB, A: shape(p.A), B: shape(p.B), C: shape(p.C)}
			if !yield(&backend.Term{Gemm: gemm, First: true, Last: p.Last, Depth: s.Depth, DeepestTerm: s.DeepestTerm}) {
				return
			}
		}
	}
}

// SharedReads returns the parts of the shared workspace that the rank multiplies on.
func (s *Schedule) SharedReads() []mem.Span {
	spans := map[mem.Span]bool{}
	for p := range s.terms() {
		for _, r := range []Region{p.A, p.B, p.C} {
			extent := s.Extent(r.Array.Area)
			if r.Array.Area.IsCells() || extent.Space != machine.Shared {
				continue
			}
			first := r.Array.Offset + r.Cols.Start*r.Array.Stride
			elements := r.Cols.Len * r.Array.Stride
			spans[mem.Span{Offset: extent.Offset + first*s.Kind.Size(), Size: elements * s.Kind.Size()}] = true
		}
	}
	return slices.Collect(maps.Keys(spans))
}
