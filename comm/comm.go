// Package comm names the group of ranks that multiplies together, and runs
// ranks as goroutines. Package [github.com/gocosma/gocosma/comm/mpi]
// provides ranks over MPI.
package comm

import "github.com/gocosma/gocosma/internal/wire"

// Comm is one rank's handle on a group of ranks. Only this module implements it.
type Comm interface {
	// Rank returns this rank's number, from 0.
	Rank() int
	// Size returns the number of ranks.
	Size() int
	wire.Group
}
