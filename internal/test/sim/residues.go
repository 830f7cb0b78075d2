package sim

import (
	"errors"
	"math"
	"math/cmplx"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/ozaki"
)

func (d *gpuDevice) PrepareResidues(dense.Kind) error { return d.injectedFailure("PrepareResidues") }

var errReportNotPinned = errors.New("sim: a kernel cannot write to host memory that is not pinned")

func (d *gpuDevice) Measure(s device.Stream, lines device.Lines, report []ozaki.Norms) error {
	if !d.IsPinned(bytesAt(unsafe.Pointer(&report[0]), lines.Count()*device.NormsBytes)) {
		return errReportNotPinned
	}
	work := func() {
		for i := range lines.Count() {
			var sum, squares float64
			for _, z := range lineOf(lines, i) {
				sum += magnitude(z)
				squares += square(z)
				if cmplx.IsNaN(z) || cmplx.IsInf(z) {
					sum = math.NaN()
				}
			}
			report[i] = ozaki.Norms{One: sum, Two: math.Sqrt(squares)}
			normsOf(lines)[i] = report[i]
		}
	}
	return d.submit(s, "Measure", work, lines.Array, bytesAt(lines.Norms, lines.Count()*device.NormsBytes))
}

func square(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

func magnitude(z complex128) float64 {
	return max(math.Sqrt(square(z)), math.Abs(real(z)), math.Abs(imag(z)))
}

func (d *gpuDevice) Magnitudes(s device.Stream, lines device.Lines) error {
	work := func() {
		for i, norms := range normsOf(lines) {
			bytes := inPlane(lines, 0, i)
			clear(bytes)
			scale := norms.Scale(ozaki.MagnitudeRadius(lines.Depth()))
			for l, z := range lineOf(lines, i) {
				bytes[l] = int8(min(magnitude(z)*scale, 127))
			}
		}
	}
	return d.submit(s, "Magnitudes", work, lines.Array, planesView(lines, lines.Count(), 1))
}

func (d *gpuDevice) Residues(s device.Stream, lines device.Lines, basis *ozaki.Basis) error {
	work := func() {
		for i, norms := range normsOf(lines) {
			scale := norms.Scale(basis.Radius)
			var re, im []integer
			for _, z := range lineOf(lines, i) {
				re = append(re, nearest(real(z)*scale))
				im = append(im, nearest(imag(z)*scale))
			}
			for p, m := range basis.Moduli {
				if basis.Kind.IsComplex() {
					writeResidues(inPlane(lines, 2*p, i), re, im, m.Root, m.Value)
					writeResidues(inPlane(lines, 2*p+1, i), re, im, -m.Root, m.Value)
				} else {
					writeResidues(inPlane(lines, p, i), re, im, 0, m.Value)
				}
			}
		}
	}
	return d.submit(s, "Residues", work, lines.Array, planesView(lines, lines.Count(), basis.Planes()))
}

// An integer is high·2³² + low, since a scaled element may not fit in 64 bits.
type integer struct{ high, low int64 }

func nearest(x float64) integer {
	x = math.RoundToEven(x)
	high := math.Trunc(x / (1 << 32))
	return integer{high: int64(high), low: int64(x - high*(1<<32))}
}

// writeResidues writes those of re + root·im that are nearest to 0, and then zeros.
func writeResidues(bytes []int8, re, im []integer, root, modulus int64) {
	clear(bytes)
	weightOfHigh := 1 << 32 % modulus
	for l := range re {
		residue := ((re[l].high+root*im[l].high)*weightOfHigh + re[l].low + root*im[l].low) % modulus
		switch {
		case 2*residue >= modulus:
			residue -= modulus
		case 2*residue < -modulus:
			residue += modulus
		}
		bytes[l] = int8(residue)
	}
}

func (d *gpuDevice) MultiplyPlanes(s device.Stream, p device.Products, planes int) error {
	work := func() {
		d.machine.count.Int8MultiplyAdds += planes * p.Rows.Count() * p.Cols.Count() * p.Rows.Depth()
		for plane := range planes {
			for j := range p.Cols.Count() {
				column := inPlane(p.Cols, plane, j)
				sums := inProduct(p, plane, j)
				for i := range sums {
					sums[i] = dot(inPlane(p.Rows, plane, i), column)
				}
			}
		}
	}
	rows := planesView(p.Rows, p.Stride(), planes)
	cols := planesView(p.Cols, p.Cols.Count(), planes)
	return d.submit(s, "MultiplyPlanes", work, rows, cols, bytesAt(p.Ptr, 4*planes*p.Elements()))
}

// dot wraps round on overflow. Watching it would make the race detector's tests take minutes.
//
//go:norace
func dot(a, b []int8) (sum int32) {
	for l, x := range a {
		sum += int32(x) * int32(b[l])
	}
	return sum
}

func (d *gpuDevice) LeastCosines(s device.Stream, p device.Products, report []float64) error {
	if !d.IsPinned(bytesAt(unsafe.Pointer(&report[0]), 8*p.Cols.Count())) {
		return errReportNotPinned
	}
	radius := ozaki.MagnitudeRadius(p.Rows.Depth())
	factor := func(n ozaki.Norms) float64 { return 1 / (n.Scale(radius) * n.Two) }
	work := func() {
		for j, column := range normsOf(p.Cols) {
			report[j] = 1
			for i, row := range normsOf(p.Rows) {
				if row.One != 0 && column.One != 0 {
					report[j] = min(report[j], float64(inProduct(p, 0, j)[i])*factor(row)*factor(column))
				}
			}
		}
	}
	return d.submit(s, "LeastCosines", work)
}

func (d *gpuDevice) Rebuild(s device.Stream, p device.Products, basis *ozaki.Basis, alpha, beta complex128, dst dense.View) error {
	work := func() {
		for j, column := range normsOf(p.Cols) {
			for i, row := range normsOf(p.Rows) {
				unit := 1 / (row.Scale(basis.Radius) * column.Scale(basis.Radius))
				re, im := rebuild(p, basis, i, j)
				result := alpha * complex(re*unit, im*unit)
				if beta != 0 {
					result += beta * load(dst, i, j)
				}
				store(dst, i, j, result)
			}
		}
	}
	return d.submit(s, "Rebuild", work, dst)
}

// rebuild returns an element of the integer product, by the Chinese remainder theorem.
func rebuild(p device.Products, basis *ozaki.Basis, i, j int) (re, im float64) {
	var realSum, imaginarySum ozaki.Limbs
	for plane, m := range basis.Moduli {
		modulus := int32(m.Value)
		if basis.Kind.IsComplex() {
			u := inProduct(p, 2*plane, j)[i]
			v := inProduct(p, 2*plane+1, j)[i]
			addMultiple(&realSum, float64((u+v)%modulus), m.Weight)
			addMultiple(&imaginarySum, float64((u-v)%modulus), m.ImaginaryWeight)
		} else {
			addMultiple(&realSum, float64(inProduct(p, plane, j)[i]%modulus), m.Weight)
		}
	}
	reduced := func(sum ozaki.Limbs) float64 {
		addMultiple(&sum, -math.Round(sum.Rounded()/basis.Product.Rounded()), basis.Product)
		return sum.Rounded()
	}
	return reduced(realSum), reduced(imaginarySum)
}

func addMultiple(sum *ozaki.Limbs, factor float64, x ozaki.Limbs) {
	for i := range sum {
		sum[i] += factor * x[i]
	}
}
