package pipeline

import "github.com/gocosma/gocosma/internal/backend"

// A refusal is why some work is not emulated, although the settings ask for that.
type refusal uint8

const (
	notRefused refusal = iota
	notFinite
	wideRange
	tooSmall
	noMemory
	triangular
	noTensorCores
)

// count enters some refused work in a tally.
func (r refusal) count(t *backend.Tally, multiplyAdds float64) {
	switch r {
	case notFinite:
		t.NotFinite += multiplyAdds
	case wideRange:
		t.WideRange += multiplyAdds
	case tooSmall:
		t.TooSmall += multiplyAdds
	case noMemory:
		t.NoMemory += multiplyAdds
	case triangular:
		t.Triangular += multiplyAdds
	case noTensorCores:
		t.NoTensorCores += multiplyAdds
	}
}

// Tally says what has been emulated since the last call of ResetTally.
func (b *Backend) Tally() backend.Tally { return b.tally }

// ResetTally starts a new count.
func (b *Backend) ResetTally() { b.tally = backend.Tally{} }
