package resource

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// sharer is what a rank tells its node about a shared region.
type sharer struct {
	Handle mem.Handle // from the first rank of the node
	Reads  []mem.Span
}

// share has the first rank of each node make a region, and the others attach it.
func (a *Allocator) share(size int, reads func() []mem.Span) (region mem.Region, err error) {
	conn := a.rank.Conn
	neighbours := a.rank.Neighbours()
	isFirst := a.rank.Number == neighbours[0]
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
	asTheyAre := func(all []sharer) []sharer { return all }
	sharers, broken := wire.Summarize(conn, AllocateActivity, neighbours, own, asTheyAre)
	err = cmp.Or(err, broken)

	// The handle is empty if the first rank has failed.
	if err == nil && !alone && sharers[0].Handle.Size > 0 {
		handle := sharers[0].Handle
		if !inProcess {
			region, err = mem.Attach(handle, a.ownPages(size, sharers))
		} else if !isFirst {
			region, err = mem.Borrow(handle)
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
	own := a.rank.Seat.Socket
	isElsewhere := func(rank int) bool { return a.rank.Host.Socket(rank) != own }
	return own != "" && slices.ContainsFunc(a.rank.Neighbours(), isElsewhere)
}

// ownPages returns the part of a shared region that this rank reserves, given
// what each of its neighbours has said.
func (a *Allocator) ownPages(size int, sharers []sharer) []mem.Span {
	neighbours := a.rank.Neighbours()
	users := make([]mem.User, len(neighbours))
	for i, rank := range neighbours {
		users[i] = mem.User{Socket: a.rank.Host.Socket(rank), Reads: sharers[i].Reads}
	}
	return mem.PagesOf(size, users, slices.Index(neighbours, a.rank.Number))
}

// stopSharing turns to messages for good. All ranks do so together.
func (a *Allocator) stopSharing(reason error) {
	a.rank.Machine.Topology.Sharing = false
	a.rank.NotSharing = reason.Error()
	a.rank.warnOnce("shared memory is not usable, so ranks send messages instead", reason)
}
