package verify

import "github.com/gocosma/gocosma/internal/dense"

// Values returns the elements of [Random] by position. Real and imaginary
// parts are uniform in [-1, 1), and use every bit of their type.
func Values[T dense.Scalar](seed uint64) func(i, j int) T {
	kind := dense.KindOf[T]()
	return func(i, j int) T {
		var z [1]complex128
		generate(z[:], kind, counter(seed, i, j), 0)
		return dense.Narrow[T](z[0])
	}
}

// An element is a hash of a counter that advances by one odd constant down a
// column and by another along a row. So any rank can compute any element.
const rowStep, colStep = 0x9e3779b97f4a7c15, 0xd1342543de82ef95

func counter(seed uint64, i, j int) uint64 {
	return mix(seed+1) + uint64(i)*rowStep + uint64(j)*colStep
}

// generate sets line to the values of counter, counter+step, counter+2·step and so on.
func generate(line []complex128, kind dense.Kind, counter, step uint64) {
	for i := range line {
		bits := mix(counter + uint64(i)*step)
		var im float64
		if kind.IsComplex() {
			im = uniform(mix(bits + rowStep))
		}
		line[i] = round(kind, complex(uniform(bits), im))
	}
}

// mix is the hash of the SplitMix64 generator.
func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// uniform turns the highest 54 of some random bits into a number in [-1, 1).
func uniform(bits uint64) float64 { return float64(int64(bits)>>10) * 0x1p-53 }

// round rounds z to a kind's precision.
func round(kind dense.Kind, z complex128) complex128 {
	if kind == dense.Float32 || kind == dense.Complex64 {
		return complex128(complex64(z))
	}
	return z
}
