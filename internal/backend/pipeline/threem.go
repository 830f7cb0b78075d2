package pipeline

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// largest3M bounds the scratch memory. At this size, splitting and merging take
// a thirtieth of the time of the three products.
var largest3M = dense.MNK{M: 16384, N: 8192, K: 8192}

// scratch places the real planes of A, B and C for the products within a box.
type scratch struct {
	tile        dense.MNK
	b, c, total int // offsets in bytes; A's is 0
}

func scratchFor(box dense.MNK, kind dense.Kind) scratch {
	t := dense.MNK{M: min(box.M, largest3M.M), N: min(box.N, largest3M.N), K: min(box.K, largest3M.K)}
	planes := func(rows, cols int) int { return dense.Ceil(3*rows*cols*kind.Real().Size(), alignment) * alignment }
	s := scratch{tile: t, b: planes(t.M, t.K)}
	s.c = s.b + planes(t.K, t.N)
	s.total = s.c + planes(t.M, t.N)
	return s
}

// gemm3M computes a complex product from three real ones, where the classical
// way takes four: with P = Ar·Br, Q = Ai·Bi and R = (Ar+Ai)·(Br+Bi), it is
// P−Q + i(R−P−Q).
func (b *Backend) gemm3M(s device.Stream, g dense.Gemm) {
	at := scratchFor(b.plan.box, b.plan.kind)
	planesA := unsafe.Add(b.arena.ptr, b.plan.scratchAt())
	planesB, planesC := unsafe.Add(planesA, at.b), unsafe.Add(planesA, at.c)
	m, n, k := g.Dims()
	for t := range boxes(dense.MNK{M: m, N: n, K: k}, at.tile) {
		part := g.Sub(t.i, t.j, t.l, t.m, t.n, t.k)
		if part.A != b.splitA { // strips of C have the same A
			b.Note(b.device.Split(s, planesA, part.A, g.OpA.Conjugates()))
			b.splitA = part.A
		}
		b.Note(b.device.Split(s, planesB, part.B, g.OpB.Conjugates()))
		for i := range 3 {
			product := dense.Gemm{
				Alpha: 1, OpA: g.OpA & dense.Trans, OpB: g.OpB & dense.Trans,
				A: plane(planesA, i, part.A), B: plane(planesB, i, part.B), C: plane(planesC, i, part.C),
			}
			if t.l > 0 {
				product.Beta = 1
			}
			b.Note(b.device.Gemm(s, product))
		}
		if t.l+t.k == k {
			b.Note(b.device.Merge(s, g.Alpha, planesC, g.Beta, part.C))
		}
	}
}

// plane returns the i-th of three packed real arrays shaped like v.
func plane(planes unsafe.Pointer, i int, v dense.View) dense.View {
	v.Kind, v.Stride = v.Kind.Real(), v.Rows
	v.Ptr = unsafe.Add(planes, i*v.Bytes())
	return v
}
