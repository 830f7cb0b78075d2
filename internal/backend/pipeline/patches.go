package pipeline

import (
	"slices"

	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/ozaki"
)

func (e *emulated) queue(dev device.Device, s device.Stream, box *dense.Gemm, p part) error {
	if p.k < ozaki.Shallowest(e.wholeDepth) {
		tooSmall.count(e.tally, p.multiplyAdds())
		return dev.Gemm(s, p.of(box))
	}
	err := e.measure(dev, s, box, p)
	if err != nil {
		return err
	}

	e.refused = e.refused[:0]
	patches := 0
	for patch := range partsOf(p.size(), e.evenPatches(p.size())) {
		patches++
		patch = patch.within(p)
		basis, why, err := e.judge(dev, s, patch)
		if err != nil {
			return err
		}
		if basis == nil {
			why.count(e.tally, patch.multiplyAdds())
			e.refused = append(e.refused, patch)
			continue
		}
		err = e.queuePatch(dev, s, box, patch, basis)
		if err != nil {
			return err
		}
	}

	if len(e.refused) == patches {
		return dev.Gemm(s, p.of(box)) // which is faster than many
	}
	var failure device.FirstError
	for _, patch := range e.refused {
		failure.Note(dev.Gemm(s, patch.of(box)))
	}
	return failure.Err()
}

// evenPatches returns the size of patches that leave no sliver of a multiply.
func (e *emulated) evenPatches(size dense.MNK) dense.MNK {
	const tensorTile = 256
	even := func(all, most int) int {
		return min(most, roundUp(dense.Ceil(all, dense.Ceil(all, most)), tensorTile))
	}
	rows := even(size.M, e.patch.rows)
	widest := min(e.patch.sums()/roundUp(rows, device.SpareLines), 4*e.patch.cols)
	return dense.MNK{M: rows, N: even(size.N, widest), K: size.K}
}

// measure returns when the host has the norms of a multiply's lines.
func (e *emulated) measure(dev device.Device, s device.Stream, box *dense.Gemm, p part) error {
	size := sizeOf(box)
	layer := part{l: p.l, m: size.M, n: size.N, k: p.k}.of(box)
	e.cols.turnTo(layer.B, layer.OpB^dense.Trans)
	if e.rows.turnTo(layer.A, layer.OpA) {
		e.basis = nil
	}
	var failure device.FirstError
	failure.Note(e.rows.queueNorms(dev, s, p.rows()))
	failure.Note(e.cols.queueNorms(dev, s, p.cols()))
	failure.Note(dev.Sync(s))
	return failure.Err()
}

// judge returns the basis that a patch needs, or else nil and the reason.
func (e *emulated) judge(dev device.Device, s device.Stream, patch part) (*ozaki.Basis, refusal, error) {
	guard, err := ozaki.NewGuard(e.kind, e.rows.norms(patch.rows()), e.cols.norms(patch.cols()), patch.k, e.wholeDepth)
	if err != nil {
		return nil, refusalFor(err), nil
	}

	// A product of magnitudes bounds the cosines more closely, but costs as much as a modulus.
	fromNorms := guard.CosineFromNorms()
	basis := guard.Basis(fromNorms)
	if basis != nil && len(basis.Moduli) <= len(ozaki.Usual(e.kind).Moduli)+1 {
		return basis, notRefused, nil
	}

	// Data that is refused mostly shows it in the first few columns.
	const probeColumns = 64
	for columns := min(patch.n, probeColumns); ; columns = patch.n {
		probe := patch
		probe.n = columns
		fromProduct, err := e.leastCosine(dev, s, probe)
		if err != nil {
			return nil, notRefused, err
		}
		basis = guard.Basis(max(fromNorms, fromProduct))
		if basis == nil || e.isTooSlow(patch, basis, dev.Info()) {
			return nil, wideRange, nil
		}
		if columns == patch.n {
			return basis, notRefused, nil
		}
	}
}

// isTooSlow reports whether the moduli beyond the usual ones take away the gain.
func (e *emulated) isTooSlow(patch part, basis *ozaki.Basis, gpu device.Info) bool {
	isUsual := len(basis.Moduli) <= len(ozaki.Usual(e.kind).Moduli)
	return !isUsual && e.productsTime(patch.size(), basis, gpu) > classical{kind: e.kind}.time(patch.size(), neverIdle(gpu))
}

// leastCosine multiplies the magnitudes of a patch's lines, and waits for their bound.
func (e *emulated) leastCosine(dev device.Device, s device.Stream, patch part) (float64, error) {
	products := device.Products{Rows: e.rows.magnitudes(patch.rows()), Cols: e.cols.magnitudes(patch.cols()), Ptr: e.products}
	cosines := e.reports.cosines()[:patch.n]
	var failure device.FirstError
	failure.Note(e.rows.queueMagnitudes(dev, s, patch.rows()))
	failure.Note(e.cols.queueMagnitudes(dev, s, patch.cols()))
	failure.Note(dev.MultiplyPlanes(s, products, 1))
	failure.Note(dev.LeastCosines(s, products, cosines))
	failure.Note(dev.Sync(s))
	if failure.Err() != nil {
		return 0, failure.Err()
	}
	return slices.Min(cosines), nil
}

// queuePatch emulates a patch, with the moduli that it needs or with more.
func (e *emulated) queuePatch(dev device.Device, s device.Stream, box *dense.Gemm, patch part, needed *ozaki.Basis) error {
	if e.basis == nil || len(needed.Moduli) > len(e.basis.Moduli) {
		e.basis = needed
		e.rows.withResidues = span{}
		e.cols.withResidues = span{}
	}
	moduli := len(e.basis.Moduli)
	e.tally.Add(backend.Tally{Emulated: patch.multiplyAdds(), FewestModuli: moduli, MostModuli: moduli})

	g := patch.of(box)
	products := device.Products{Rows: e.rows.residues(patch.rows()), Cols: e.cols.residues(patch.cols()), Ptr: e.products}
	var failure device.FirstError
	failure.Note(e.rows.queueResidues(dev, s, patch.rows(), e.basis))
	failure.Note(e.cols.queueResidues(dev, s, patch.cols(), e.basis))
	failure.Note(dev.MultiplyPlanes(s, products, e.basis.Planes()))
	failure.Note(dev.Rebuild(s, products, e.basis, g.Alpha, g.Beta, g.C))
	return failure.Err()
}
