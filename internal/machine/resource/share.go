package resource

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// sharer is what a rank says about a shared region.
type sharer struct {
	Handle mem.Handle `json:",omitzero"` // from the first rank of a node
	Reads  []mem.Span `json:",omitempty"`
}

// share has the first rank of each node make a region, and the others attach it.
func (a *Allocator) share(size int, reads func() []mem.Span) (region mem.Region, err error) {
	conn := a.rank.Conn
	neighbours := a.rank.Neighbours()
	first := neighbours[0]
	isFirst := a.rank.Number == first
	inProcess := conn.Info().InProcess
	alone := len(neighbours) == 1 || size == 0

	var own sharer
	switch {
	case alone:
		region, err = mem.Private(size)
	case isFirst && inProcess:
		region, own.Handle, err = mem.Lend(size)
	case isFirst:
		var file *os.File
		file, own.Handle, err = mem.Share(size)
		if err == nil {
			defer file.Close() // once all have attached it
		}
	}
	if a.spansSockets() {
		own.Reads = reads()
	}
	sharers, broken := wire.Gather(conn, AllocateActivity, own)
	err = cmp.Or(err, broken)

	// The handle is empty if the first rank has failed.
	if err == nil && !alone && sharers[first].Handle.Size > 0 {
		if !inProcess {
			region, err = mem.Attach(sharers[first].Handle, a.ownPages(size, sharers))
		} else if !isFirst {
			region, err = mem.Borrow(sharers[first].Handle)
		}
	}
	if err == nil {
		err = checkHeadroom(size)
	}
	if err := conn.Check(AllocateActivity, err); err != nil {
		return mem.Region{}, errors.Join(err, region.Free())
	}
	return region, nil
}

// spansSockets reports whether it matters which rank of this node reserves a page.
func (a *Allocator) spansSockets() bool {
	own := a.rank.Seat().Socket
	isElsewhere := func(rank int) bool { return a.rank.Machine.Seats[rank].Socket != own }
	return own != "" && slices.ContainsFunc(a.rank.Neighbours(), isElsewhere)
}

// ownPages returns the part of a shared region that this rank reserves.
func (a *Allocator) ownPages(size int, sharers []sharer) []mem.Span {
	neighbours := a.rank.Neighbours()
	users := make([]mem.User, len(neighbours))
	for i, rank := range neighbours {
		users[i] = mem.User{Socket: a.rank.Machine.Seats[rank].Socket, Reads: sharers[rank].Reads}
	}
	return mem.PagesOf(size, users, slices.Index(neighbours, a.rank.Number))
}

// stopSharing turns to messages for good. All ranks do so together.
func (a *Allocator) stopSharing(reason error) {
	a.rank.Machine.Topology.Sharing = false
	a.rank.NotSharing = reason.Error()
	a.rank.warnOnce("shared memory is not usable, so ranks send messages instead", reason)
}
