// Package job describes what bench measures, and the messages between the
// command and the ranks that it starts.
package job

import (
	"fmt"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
)

// Product is one multiplication on some ranks. Alpha is always 1.
//
// With a Routine it is a call of that. Shape and Transpose then describe the full
// product, which is the routine without its symmetry or its zeros.
type Product struct {
	Backend string `json:"backend"`
	Type    string `json:"type"`
	Shape
	Transpose string  `json:"transpose"` // two of N, T and C
	Beta      float64 `json:"beta"`
	Ranks     int     `json:"ranks"`
	// Base is the shape that was asked for. Weak scaling grows Shape from it.
	Base Shape `json:"base"`
	Data Data  `json:"data,omitempty"`

	// These are empty for gemm, and for a routine that does not take them.
	Routine level3.Routine `json:"routine,omitempty"`
	level3.Flags
	Trans string `json:"trans,omitempty"` // one of N, T and C
}

func (p Product) String() string {
	if p.IsRoutine() {
		return p.routineHeading()
	}
	heading := fmt.Sprintf("%s %s %v %s beta=%g ranks=%d", p.Backend, p.Type, p.Shape, p.Transpose, p.Beta, p.Ranks)
	return Words(heading, string(p.Data))
}

// Kind returns the scalar type.
func (p Product) Kind() dense.Kind {
	kind, _ := cli.Kind(p.Type)
	return kind
}

// OpA returns what is done to A.
func (p Product) OpA() dense.Op { return p.op(p.Transpose[0]) }

// OpB returns what is done to B.
func (p Product) OpB() dense.Op { return p.op(p.Transpose[1]) }

// op reads a letter of Transpose. For a real type, C means the same as T.
func (p Product) op(letter byte) dense.Op {
	switch {
	case letter == 'N':
		return dense.NoTrans
	case letter == 'C' && p.Kind().IsComplex():
		return dense.ConjTrans
	}
	return dense.Trans
}

// Bytes returns the size of the operands.
func (p Product) Bytes() float64 {
	elements := p.Elements()
	if p.IsRoutine() {
		elements = storedElements(p.Call())
	}
	return elements * float64(p.Kind().Size())
}

// MultiplyAdds returns the arithmetic that a rate counts.
func (p Product) MultiplyAdds() float64 {
	if p.IsRoutine() {
		return p.Call().MultiplyAdds()
	}
	return p.Volume()
}

// Grid returns the squarest grid of all ranks that is no taller than wide.
func (p Product) Grid() (rows, cols int) {
	rows = int(math.Sqrt(float64(p.Ranks)))
	for p.Ranks%rows != 0 {
		rows--
	}
	return rows, p.Ranks / rows
}

// The layouts.
const (
	Native      = "native"
	BlockCyclic = "block-cyclic"
)

// The names of what is timed.
const (
	Ours         = "gocosma"
	Floor        = "floor"
	ScaLAPACK    = "scalapack"
	CublasXt     = "cublasxt"
	COSMA        = "cosma"
	COSMAOverlap = "cosma-overlap"
)

// The parts of the floor of a GPU. Duplex is shown with them, but does not count.
const (
	Upload   = "upload"
	Gemm     = "gemm"
	Download = "download"
	Duplex   = "duplex"
)

// The candidates for the floor of CPUs.
const (
	Cube  = "cube"
	Brick = "brick"
)

// Entry names one of the things that are timed on a product.
type Entry struct {
	Name    string `json:"name"`
	Layout  string `json:"layout,omitempty"`
	Variant string `json:"variant,omitempty"` // ours: as ParseVariant reads it; a floor: its part or candidate
}

func (e Entry) String() string { return Words(e.Name, e.Layout, e.Variant) }

// IsEmulated reports whether e's variant asks for emulation.
func (e Entry) IsEmulated() bool {
	variant, _ := ParseVariant(e.Variant) // a part of the floor is no variant
	return variant.Emulated
}

// Case is a product and everything that is timed on it, beside the floor.
type Case struct {
	Product
	Entries []Entry
	Effort
	// Apart is set if each entry of ours is to have the GPU's memory to itself. It then
	// makes all its calls before the next is set up, and the floor comes last.
	Apart bool
}

// WouldCrowdGPU reports whether the entries need to be timed apart. Emulation wants
// nearly three times the size of the operands, and with less it is slower.
func (c Case) WouldCrowdGPU() bool {
	const mostBytes = 8 << 30 // of which a GPU of 80 GB holds two emulated entries and the floor
	return c.Bytes() > mostBytes && slices.ContainsFunc(c.Entries, Entry.IsEmulated)
}

// Effort says how long a case is measured.
type Effort struct {
	Reps    int     // the fewest warm calls
	Seconds float64 // more are made until all have taken this long
}
