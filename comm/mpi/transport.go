package mpi

import (
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/internal/wire"
)

// transport is a wire.Transport on an MPI communicator.
type transport struct {
	comm   libmpi.Comm
	isOurs bool // and not the program's
}

func (t transport) Rank() int { return t.comm.Rank }
func (t transport) Size() int { return t.comm.Size }

func (t transport) Open(watch wire.Watch) (wire.Link, error) { return t.comm.Open(watch) }

func (t transport) Subset(ranks []int) (wire.Transport, error) {
	subset, err := t.comm.Subset(ranks)
	return transport{comm: subset, isOurs: true}, err
}

func (t transport) Free() error {
	if !t.isOurs {
		return nil
	}
	return t.comm.Free()
}
