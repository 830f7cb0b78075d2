//go:build cgo

package main

import (
	"errors"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/wire"
)

// team is the context of a set of processes. All communicators and BLACS grids
// on that set share it, in whatever order they have the processes. So a grid may
// be freed, and its number used again, without the library being told.
type team struct {
	rankOf  map[int]int // from the world's ranks to the context's
	ctx     *cosma.Context
	failure error // why there is no context, on all ranks
	kept    bool  // it outlasts the call

	lacksBLAS bool // some rank's CPU would compute with gonum
	hasGPUs   bool
}

// seating places the ranks of a communicator in a team.
type seating struct {
	*team
	rank  int   // in the communicator
	ranks []int // in the context, of each of the communicator's
}

const (
	// maxTeams bounds the contexts that a process keeps. None can be evicted,
	// since closing one needs all its ranks; further ones last for one call.
	maxTeams = 8
	// maxSeatings bounds the communicators remembered. Forgetting is local.
	maxSeatings = 64
)

type registry struct {
	kept     []*team         // oldest first, an order on which their ranks agree
	seatings map[int]seating // by the communicator's serial
}

var teams registry

// with calls f with the seating of a communicator.
func (r *registry) with(comm libmpi.Comm, f func(seating) error) error {
	serial, err := comm.Serial()
	if err != nil {
		return err
	}
	s, ok := r.seatings[serial]
	if !ok {
		if s, err = r.seat(comm); err != nil {
			return err
		}
	}
	if err := f(s); err != nil {
		return err
	}
	if !s.kept {
		return s.close()
	}
	if r.seatings == nil || len(r.seatings) > maxSeatings {
		r.seatings = map[int]seating{}
	}
	r.seatings[serial] = s
	return nil
}

func (r *registry) seat(comm libmpi.Comm) (seating, error) {
	members, err := comm.WorldRanks()
	if err != nil {
		return seating{}, err
	}
	s := seating{rank: comm.Rank}
	if i := slices.IndexFunc(r.kept, func(t *team) bool { return t.consistsOf(members) }); i >= 0 {
		s.team = r.kept[i]
	} else if s.team, err = newTeam(comm, members, len(r.kept) >= maxTeams); err != nil {
		return seating{}, err
	} else if s.kept {
		r.kept = append(r.kept, s.team)
	}
	for _, member := range members {
		s.ranks = append(s.ranks, s.rankOf[member])
	}
	return s, nil
}

func (t *team) consistsOf(members []int) bool {
	return len(members) == len(t.rankOf) && !slices.ContainsFunc(members, func(member int) bool {
		_, ok := t.rankOf[member]
		return !ok
	})
}

// newTeam is collective. Its error means that the ranks cannot reach each other.
func newTeam(comm libmpi.Comm, members []int, full bool) (*team, error) {
	link, err := comm.Open()
	if err != nil {
		return nil, err
	}
	s, _ := settings.FromEnv() // cosma.New reports what is malformed
	conn, err := wire.NewConn(link, s.Logger(comm.Rank), s.Timeout)
	if err != nil {
		return nil, err
	}
	t := &team{rankOf: map[int]int{}}
	for rank, member := range members {
		t.rankOf[member] = rank
	}
	t.ctx, t.failure = cosma.New(wire.NewGroup(comm.Rank, comm.Size, comm.Open))
	if t.failure == nil {
		info := t.ctx.Info()
		allowThreads(info.Threads)
		t.hasGPUs = len(info.GPUs) > 0
		t.lacksBLAS = strings.Contains(info.BLAS, "gonum")
	}
	err = conn.Agree(wire.Ballot{Step: "setting up a context"}, wire.Any(&full), wire.Any(&t.lacksBLAS))
	t.kept = !full
	return t, errors.Join(err, conn.Close())
}

var gonumWarning sync.Once

// warnOfGonum has one rank say that products are slow, unless gonum was asked for.
func (s seating) warnOfGonum() {
	if s.rank != 0 {
		return
	}
	gonumWarning.Do(func() {
		environment, _ := settings.FromEnv() // the context has accepted it
		if environment.Backend != string(cosma.Gonum) {
			environment.Logger(s.rank).Warn("gocosma found no optimised BLAS, so its products run on gonum, about ten times slower: set COSMA_BLAS_LIB to the program's BLAS")
		}
	})
}

func (t *team) close() error {
	if t.failure != nil {
		return nil
	}
	return t.ctx.Close()
}

// release closes all contexts. After MPI_Finalize they are left to the exit.
func (r *registry) release() (err error) {
	if _, unusable := libmpi.Join(); unusable != nil {
		return nil
	}
	for _, t := range r.kept {
		err = errors.Join(err, t.close())
	}
	*r = registry{}
	debug.FreeOSMemory()
	return err
}
