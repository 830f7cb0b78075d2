// Package backend is the contract between the engine and whatever computes a
// rank's local products. Its subpackages implement it on the CPU and on a GPU.
package backend

import "github.com/gocosma/gocosma/internal/dense"

// Panel is one term of the sum that makes a tile of C. The panels of a tile
// come in order and name the same C. The first has the tile's Beta, and the
// others have Beta = 1.
type Panel struct {
	dense.Gemm
	First, Last bool
}

// Backend accumulates tiles of C from panels.
type Backend interface {
	// Reserve obtains all that tiles with this first panel will need, so that
	// they cannot fail for lack of memory once work has begun. The panel's views
	// have sizes, but no addresses. The CPU's needs are the same for all, so it
	// takes nil too.
	Reserve(first *Panel) error

	// Accumulate adds a panel to its tile, and returns once the panel's A and
	// B may be overwritten. C holds the result only after the last panel: until
	// then the back end may keep the tile elsewhere, and go on computing.
	//
	// After an error the back end has stopped using A, B and C, and its next
	// panel is a first one. Accumulate keeps no reference to p, allocates
	// nothing on a repeated call, and may be called from any goroutine, one
	// call at a time.
	Accumulate(p *Panel) error
}
