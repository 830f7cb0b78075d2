package verify

import (
	"math"
	"math/rand/v2"

	"github.com/gocosma/gocosma/internal/dense"
)

// Distribution is that of the real and imaginary parts of a random matrix.
type Distribution int

const (
	// Uniform is uniform in [-1, 1).
	Uniform Distribution = iota
	// Normal has mean 0 and variance 1.
	Normal
	// Decaying is Uniform times exp(-|i-j|/100), like a density matrix.
	Decaying
)

// decayLength is the distance from the diagonal at which Decaying has fallen to 1/e.
const decayLength = 100

// Random is the function [Random] with this distribution.
func (d Distribution) Random(seed uint64) Operand { return Operand{seed: seed, distribution: d} }

// generate sets line to the random values of column j of p's view.
func (d Distribution) generate(line []complex128, p *patch, j int, seed uint64) {
	first, step := p.counters(j, seed)
	if d == Normal {
		generateNormal(line, p.Kind, first, step)
		return
	}
	generate(line, p.Kind, first, step)
	if d == Decaying {
		decay(line, p, j)
	}
}

// generateNormal is the function generate for [Normal].
func generateNormal(line []complex128, kind dense.Kind, counter, step uint64) {
	var source hashChain
	deviates := rand.New(&source)
	for i := range line {
		source.last = counter + uint64(i)*step
		re := deviates.NormFloat64()
		var im float64
		if kind.IsComplex() {
			im = deviates.NormFloat64()
		}
		line[i] = round(kind, complex(re, im))
	}
}

// hashChain gives one element as many random bits as it asks for, starting from its counter.
type hashChain struct{ last uint64 }

// Uint64 implements [rand.Source].
func (h *hashChain) Uint64() uint64 {
	h.last = mix(h.last + rowStep)
	return h.last
}

// decay scales line, which is column j of p's view, by its distance from the diagonal.
func decay(line []complex128, p *patch, j int) {
	for i, z := range line {
		row, col := p.position(i, j)
		distance := math.Abs(float64(row - col))
		scale := math.Exp(-distance / decayLength)
		line[i] = round(p.Kind, complex(scale*real(z), scale*imag(z)))
	}
}
