// Package comm names the group of ranks that multiplies together, has the
// collectives that a program needs between its products, and runs ranks as
// goroutines. Package [github.com/gocosma/gocosma/comm/mpi] provides ranks
// over MPI.
//
// # Collectives
//
// All ranks of a communicator make the same collective calls, in the same order
// and one at a time. A call returns an error on all ranks or on none, and ranks that
// make different calls of this package get one that says so. Waits end at
// COSMA_TIMEOUT, or when [WithContext] cancels them. Then a rank that was already through
// the call fails in its next, and every later collective on the communicator fails at
// once. These errors are of the class cosma.ErrBroken.
//
// # Adding a transport
//
// Another way to connect ranks, such as plain TCP, is a new package beside comm/mpi.
// It has to be in this module, since it implements two interfaces of internal/wire:
//
//   - wire.Link posts and tests single messages. For goroutines that is link.go.
//   - wire.Transport opens links. For goroutines that is the type group in run.go.
//
// Waiting, time-outs, agreed errors and collectives are built on the link, so no
// file of the library changes. The package comment of internal/wire has the details.
package comm

import (
	"context"

	"github.com/gocosma/gocosma/internal/wire"
)

// Comm is one rank's handle on a group of ranks. Only this module implements it.
type Comm interface {
	// Rank returns this rank's number, from 0.
	Rank() int
	// Size returns the number of ranks.
	Size() int
	// Free releases a communicator that [Split] or [WithContext] has made. All ranks
	// call it. The contexts of package cosma that were created on it stay usable.
	//
	// If MPI's ranks can be cancelled, it waits a few seconds for the others. Should one
	// be later than that, it returns nil all the same, and leaves MPI's communicators behind.
	Free() error
	wire.Group
}

// WithContext returns a communicator of c's ranks that ctx cancels, over MPI as among
// goroutines. It is collective, and each rank gives a ctx of its own.
//
// Once ctx is done on any rank, the calls on that communicator, on those made from it and
// on their cosma contexts fail on all ranks, at their next wait or at their end. The
// others learn of it when that rank is next in such a call, or closes or frees one of
// these. [errors.Is] finds ctx.Err() in the error, and cosma.ErrBroken.
// Whatever cancels c cancels the result too, but c itself stays usable.
//
// Ranks may learn of it in different calls, so one may still succeed in a call that fails
// on another. To decide together what comes next, use [Agree] on c.
//
// Close and free what was made on the result, then free the result, and only then call a
// cancel that merely releases ctx. Deferred calls come in that order by themselves.
//
// It is for ending a job or a phase of one. MPI cannot take messages back, so a cancelled
// context's buffers and MPI communicators are never freed.
func WithContext(ctx context.Context, c Comm) (Comm, error) { return wire.WithContext(ctx, c) }
