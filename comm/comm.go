// Package comm names the group of ranks that multiplies together, and runs
// ranks as goroutines. Package [github.com/gocosma/gocosma/comm/mpi]
// provides ranks over MPI.
//
// # Adding a transport
//
// Another way to connect ranks, such as plain TCP, is a new package beside comm/mpi.
// It has to be in this module, since it implements two interfaces of internal/wire:
//
//   - wire.Link posts and tests single messages. For goroutines that is link.go.
//   - wire.Group, and with it [Comm], is any type that has Rank and Size and embeds
//     a wire.Opener, the function that makes a new link. For goroutines that is
//     the type rank in run.go.
//
// Waiting, time-outs, agreed errors and collectives are built on the link, so no
// file of the library changes. The package comment of internal/wire has the details.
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
