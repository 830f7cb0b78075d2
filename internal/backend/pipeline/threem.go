package pipeline

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// threeM is the arithmetic that computes a complex product from three real ones,
// where the classical way takes four:
//
//	P = Ar·Br    Q = Ai·Bi    R = (Ar+Ai)·(Br+Bi)    A·B = P−Q + i(R−P−Q)
//
// Its scratch holds three planes for each of A, B and C, in that order.
type threeM struct {
	kind dense.Kind

	largestPart               dense.MNK // whose planes fit in the scratch
	planesA, planesB, planesC unsafe.Pointer
	splitA                    dense.View // the array that planesA was made from
}

// largestPartOf bounds the scratch, by having a larger multiply done in parts. At
// this size, splitting and merging take a thirtieth of the time of the products.
func largestPartOf(box dense.MNK) dense.MNK {
	return dense.MNK{M: min(box.M, 16384), N: min(box.N, 8192), K: min(box.K, 8192)}
}

// planesBytes returns the room for the three planes of an array.
func (t *threeM) planesBytes(rows, cols int) int {
	return roundUp(3*rows*cols*t.kind.Real().Size(), alignment)
}

func (t *threeM) scratchBytes(box dense.MNK) int {
	p := largestPartOf(box)
	return t.planesBytes(p.M, p.K) + t.planesBytes(p.K, p.N) + t.planesBytes(p.M, p.N)
}

func (*threeM) demands(int) demands { return demands{oneStream: true} }

func (t *threeM) prepare(dev device.Device, s device.Stream) error {
	if err := dev.Prepare(s); err != nil {
		return err
	}
	return dev.PreparePlanes(t.kind)
}

// time counts the planes of B and C. Those of A are mostly reused.
func (t *threeM) time(size dense.MNK, gpu device.Info) float64 {
	m, n, k := float64(size.M), float64(size.N), float64(size.K)
	e := effortOfGemm(size, t.kind, gpu)
	e.flops *= 0.75
	e.words += 2.5 * k * n
	e.words += 5 * m * n
	return e.time(t.kind, gpu)
}

// thinnestLayer is less than a strip, because strips must be wide to pay for their
// planes, and the first multiply need not wait for that much of A.
func (*threeM) thinnestLayer(strip int) int { return max(strip/4, 2*granule) }

func (t *threeM) beginBox(room workroom) {
	p := largestPartOf(room.largest)
	t.largestPart = p
	t.planesA = room.scratch
	t.planesB = unsafe.Add(t.planesA, t.planesBytes(p.M, p.K))
	t.planesC = unsafe.Add(t.planesB, t.planesBytes(p.K, p.N))
	t.splitA = dense.View{}
}

func (t *threeM) queue(dev device.Device, s device.Stream, box *dense.Gemm, multiply part) error {
	whole := multiply.of(box)
	var failure device.FirstError
	size := sizeOf(&whole)
	for p := range partsOf(size, t.largestPart) {
		g := p.of(&whole)

		// Split A and B into planes. The strips of a box have the same A.
		if g.A != t.splitA {
			failure.Note(dev.Split(s, t.planesA, g.A, g.OpA.Conjugates()))
			t.splitA = g.A
		}
		failure.Note(dev.Split(s, t.planesB, g.B, g.OpB.Conjugates()))

		// Add this part's products to P, Q and R.
		for i := range 3 {
			product := dense.Gemm{
				Alpha: 1,
				OpA:   g.OpA &^ dense.Conj,
				OpB:   g.OpB &^ dense.Conj,
				A:     plane(t.planesA, i, g.A),
				B:     plane(t.planesB, i, g.B),
				C:     plane(t.planesC, i, g.C),
			}
			if p.l > 0 {
				product.Beta = 1
			}
			failure.Note(dev.Gemm(s, product))
		}

		// Once they are complete, combine them into C.
		if p.endsSum(size) {
			failure.Note(dev.Merge(s, whole.Alpha, t.planesC, whole.Beta, g.C))
		}
	}
	return failure.Err()
}

// plane returns the i-th of the three planes of v.
func plane(planes unsafe.Pointer, i int, v dense.View) dense.View {
	v.Kind = v.Kind.Real()
	v.Stride = v.Rows
	v.Ptr = unsafe.Add(planes, i*v.Bytes())
	return v
}
