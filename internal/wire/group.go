package wire

import "errors"

// Group is one rank's handle on a group of ranks. Programs hold these and must
// not reach the links, so the method that opens one is unexported. Use [Open].
type Group interface {
	Rank() int
	Size() int
	open() (Link, error)
}

// Opener opens a link. A type embeds one to be a [Group].
type Opener func() (Link, error)

func (o Opener) open() (Link, error) { return o() }

// Open returns a private link among the ranks of g. It is collective.
func Open(g Group) (Link, error) {
	if g.Size() == 0 {
		return nil, errors.New("the communicator is not set up: get one from mpi.Init, mpi.FromFortran or mpi.FromEmpi")
	}
	return g.open()
}

// NewGroup returns the group of size ranks whose links come from open.
func NewGroup(rank, size int, open Opener) Group {
	return group{Opener: open, rank: rank, size: size}
}

type group struct {
	Opener
	rank, size int
}

func (g group) Rank() int { return g.rank }
func (g group) Size() int { return g.size }

// Tap returns the ranks of g, with every link passed through wrap.
func Tap(g Group, wrap func(Link) Link) Group {
	return NewGroup(g.Rank(), g.Size(), func() (Link, error) {
		link, err := Open(g)
		if err != nil {
			return nil, err
		}
		return wrap(link), nil
	})
}
