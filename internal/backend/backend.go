// Package backend is the contract between the engine and whatever computes a
// rank's local products. Its subpackages implement it on the CPU and on a GPU.
package backend

import "github.com/gocosma/gocosma/internal/dense"

// Term is a panel of A times a panel of B: one term of the sum that makes a tile
// of C. The terms of a tile come in order and name the same C. The first has the
// tile's Beta, and the others have Beta = 1.
type Term struct {
	dense.Gemm
	First, Last bool
	// Depth is the k of the whole product, over all terms and ranks. Zero means the
	// term's own. An emulated term's share of the error bound depends on it.
	Depth int
	// DeepestTerm is a k that no term of the tile exceeds, so that a back end can make
	// room for a later term that is deeper than the first. Zero means that it is not known.
	DeepestTerm int
	// Receiver, which is optional, is handed the tile's columns as they are
	// finished. Only the last term's is used.
	Receiver Receiver
}

// HandsBack reports whether the term's Receiver is to be called.
func (t *Term) HandsBack() bool { return t.Last && t.Receiver != nil }

// Receiver takes the finished columns of a tile while the back end works on the rest.
// The engine gives one to a GPU, for a large last tile that its owners copy out of a buffer.
//
// Finished is called only within the Accumulate of the tile's last term, on the
// goroutine that called it. The ranges are not empty, the first starts at column
// 0, and each starts where the one before ended. If Accumulate returns nil they
// have covered the tile, so each column is handed back exactly once. A tile of
// 300 columns might come as [0, 128), [128, 256), [256, 300), or in one range:
// the back end chooses.
//
// If Accumulate returns an error, the ranges may have stopped short. The columns
// that were handed back are right, and the others hold anything.
//
// Having a Receiver does not change a GPU's result. The CPU divides its last
// product into ranges only for a Receiver, which may change the rounding.
type Receiver interface {
	// Finished says that columns from to to-1 of C hold their final values in all
	// rows, in C's own memory. The back end will neither read nor write them
	// again. A and B are still in use.
	//
	// It must not call the back end's Reserve or Accumulate. Until it returns, a
	// GPU goes on with the work that is queued but is given no more, and the CPU
	// stands still. So long work belongs on another goroutine.
	Finished(from, to int)
}

// Backend accumulates tiles of C from terms, and applies triangles.
type Backend interface {
	// Reserve obtains all that tiles with this first term will need, so that
	// they cannot fail for lack of memory once work has begun. The term's views
	// have sizes, but no addresses. The CPU's needs are the same for all.
	Reserve(first *Term) error

	// Accumulate adds a term to its tile, and returns once the term's A and
	// B may be overwritten. C holds the result only after the last term: until
	// then the back end may keep the tile elsewhere, and go on computing. See
	// [Receiver] for the columns that are ready sooner.
	//
	// After an error the back end has stopped using A, B and C, and its next
	// term is a first one. Accumulate keeps no reference to t, allocates
	// nothing on a repeated call, and may be called from any goroutine, one
	// call at a time.
	Accumulate(t *Term) error

	// ReserveTriangular obtains all that ApplyTriangular will need for operands
	// of these sizes or smaller, and keeps what Reserve has obtained. The views
	// have sizes, but no addresses. It reports a lack of memory as Reserve does.
	ReserveTriangular(t *dense.Triangular) error

	// ApplyTriangular returns once B holds the result. It never writes A. With
	// Alpha = 0 it clears B, and reads neither operand. It must not be called
	// between the terms of a tile, and is otherwise bound as Accumulate is.
	ApplyTriangular(t *dense.Triangular) error
}
