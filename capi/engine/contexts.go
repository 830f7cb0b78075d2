//go:build cgo

package main

import (
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/comm/mpi"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/internal/settings"
)

// cachedContext is the context of a set of processes. All communicators and BLACS
// grids on that set share it, in whatever order they have the processes. So a grid
// may be freed, and its number used again, without the library being told.
type cachedContext struct {
	members []member // by rising rank in the world
	ctx     *cosma.Context
	failure error // why there is no context, on all ranks
	kept    bool  // it outlasts the call

	lacksBLAS bool // some rank's CPU would compute with gonum
	hasGPUs   bool
}

// member is a process's rank in the world, and in a context.
type member struct{ inWorld, inContext int32 }

// rankOf returns the context's number for a rank of the world, if it has that rank.
func (c *cachedContext) rankOf(inWorld int) (rank int, found bool) {
	at, found := slices.BinarySearchFunc(c.members, inWorld, func(m member, wanted int) int { return int(m.inWorld) - wanted })
	if !found {
		return 0, false
	}
	return int(c.members[at].inContext), true
}

// communicator is a C program's communicator, with the context of its processes.
//
// The two may number the processes differently. If the context was made for the
// world's ranks 4, 5 and 6, a communicator of 6, 4 and 5 has contextRanks 2, 0 and 1.
type communicator struct {
	cached       *cachedContext
	rank         int         // this process's, in the communicator
	contextRanks []int       // for each rank of the communicator, its rank in the context
	ranksKey     digest.Hash // of that list
}

const (
	// maxContexts bounds the contexts that a process keeps. None can be evicted,
	// since closing one needs all its ranks; further ones last for one call.
	maxContexts = 8
	// maxCommunicators bounds the communicators remembered. A rank can forget them
	// alone, since it needs no other to find their contexts again.
	maxCommunicators = 64
)

// contextCache keeps contexts from one call to the next.
type contextCache struct {
	kept          []*cachedContext     // oldest first, an order on which their ranks agree
	communicators map[int]communicator // by their serial numbers
}

var contexts contextCache

// with calls f with a communicator and its context, which it makes if need be.
func (cache *contextCache) with(mpiComm libmpi.Comm, f func(communicator) error) error {
	serial, err := mpiComm.Serial()
	if err != nil {
		return err
	}
	comm, known := cache.communicators[serial]
	if !known {
		comm, err = cache.newCommunicator(mpiComm)
		if err != nil {
			return err
		}
	}
	if err := f(comm); err != nil {
		return err
	}
	if !comm.cached.kept {
		return comm.cached.close()
	}
	if cache.communicators == nil || len(cache.communicators) > maxCommunicators {
		cache.communicators = map[int]communicator{}
	}
	cache.communicators[serial] = comm
	return nil
}

func (cache *contextCache) newCommunicator(mpiComm libmpi.Comm) (communicator, error) {
	members, err := mpiComm.WorldRanks()
	if err != nil {
		return communicator{}, err
	}
	cached, err := cache.contextOf(mpiComm, members)
	if err != nil {
		return communicator{}, err
	}
	comm := communicator{cached: cached, rank: mpiComm.Rank, contextRanks: make([]int, len(members))}
	for rank, inWorld := range members {
		comm.contextRanks[rank], _ = cached.rankOf(inWorld) // the context has them all
	}
	comm.ranksKey = digest.Hash(0).Ints(comm.contextRanks...)
	return comm, nil
}

// contextOf returns the kept context of a communicator's members, or else a new one.
func (cache *contextCache) contextOf(mpiComm libmpi.Comm, members []int) (*cachedContext, error) {
	for _, c := range cache.kept {
		if c.consistsOf(members) {
			return c, nil
		}
	}
	full := len(cache.kept) >= maxContexts
	c, err := newCachedContext(mpiComm, members, full)
	if err != nil {
		return nil, err
	}
	if c.kept {
		cache.kept = append(cache.kept, c)
	}
	return c, nil
}

// consistsOf reports whether c has just these ranks of the world, in any order.
func (c *cachedContext) consistsOf(members []int) bool {
	if len(members) != len(c.members) {
		return false
	}
	for _, inWorld := range members {
		_, found := c.rankOf(inWorld)
		if !found {
			return false
		}
	}
	return true
}

// newCachedContext makes a context, which is to be kept unless some rank's cache
// is full. It is collective. Its error means that the ranks cannot reach each
// other; why they could not make a context is in the result's failure.
func newCachedContext(mpiComm libmpi.Comm, members []int, full bool) (*cachedContext, error) {
	handle, err := mpiComm.Fortran()
	if err != nil {
		return nil, err
	}
	ranks, err := mpi.FromFortran(int(handle))
	if err != nil {
		return nil, err
	}
	c := &cachedContext{members: make([]member, len(members))}
	for rank, inWorld := range members {
		c.members[rank] = member{inWorld: int32(inWorld), inContext: int32(rank)}
	}
	slices.SortFunc(c.members, func(a, b member) int { return int(a.inWorld - b.inWorld) })
	c.ctx, c.failure = cosma.New(ranks)
	if c.failure == nil {
		info := c.ctx.Info()
		allowThreads(info.Threads)
		c.hasGPUs = len(info.GPUs) > 0
		c.lacksBLAS = strings.Contains(info.BLAS, "gonum")
	}
	type lacks struct{ Room, BLAS bool }
	some, err := comm.AllReduce(ranks, lacks{Room: full, BLAS: c.lacksBLAS}, func(a, b lacks) lacks {
		return lacks{Room: a.Room || b.Room, BLAS: a.BLAS || b.BLAS}
	})
	c.kept = !some.Room
	c.lacksBLAS = some.BLAS
	return c, errors.Join(err, ranks.Free())
}

var gonumWarning sync.Once

// warnOfGonum has one rank say that products are slow, unless gonum was asked for.
func (comm communicator) warnOfGonum() {
	if comm.rank != 0 {
		return
	}
	const warning = "gocosma found no optimised BLAS, so its products run on gonum, about ten times slower: " +
		"set COSMA_BLAS_LIB to the program's BLAS"
	gonumWarning.Do(func() {
		environment, _ := settings.FromEnv() // the context has accepted it
		if environment.Backend != string(cosma.Gonum) {
			environment.Logger(comm.rank).Warn(warning)
		}
	})
}

func (c *cachedContext) close() error {
	if c.failure != nil {
		return nil
	}
	return c.ctx.Close()
}

// release closes all contexts. After MPI_Finalize they are left to the exit.
func (cache *contextCache) release() (err error) {
	if _, unusable := libmpi.Join(); unusable != nil {
		return nil
	}
	for _, c := range cache.kept {
		err = errors.Join(err, c.close())
	}
	*cache = contextCache{}
	debug.FreeOSMemory()
	return err
}
