package call

import (
	"fmt"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/wire"
)

// Two matrices of one layout look alike, so ranks also compare their IDs.
//
// Ranks wrap arrays on their own and in any order, so those that first meet in a
// call are taken for one matrix, and get their ID there. If all ranks pass x, then
// y, and then rank 1 passes y where the others pass x, its 2 differs from their 1:
// an error.
//
// But a rank may also pass an array that no call has used, where the others pass x.
// That shows that the ranks count their arrays differently, so from then on any
// wrapped arrays may go together.

// proposeIDs returns the ID that each operand has, or will have if it is new on all ranks.
func (c *Checker) proposeIDs() (ids [maxOperands]matrix.ID) {
	for i, o := range c.operands {
		ids[i] = o.view.Storage.ID
		if ids[i].Number > 0 {
			continue
		}
		first := 0 // one matrix may be several operands
		for c.operands[first].view.Storage != o.view.Storage {
			first++
		}
		ids[i].Number = c.matrices.LastID + 1 + int64(first)
	}
	return ids
}

// digestIDs digests what this rank knows of the call's matrices. The ranks are
// unanimous if all have the same.
func (c *Checker) digestIDs() int64 {
	hash := digest.Hash(0).Bool(c.call.Result.Storage.DistinctOnAll)
	for _, id := range c.proposeIDs() {
		hash = hash.Int(int(id.Number)).Bool(id.IsWrapped)
	}
	return int64(hash)
}

// identify gives the operands their IDs. Unless the ranks are unanimous it is
// collective, and fails if they are known to pass different matrices.
func (c *Checker) identify(unanimous bool) (err error) {
	ids := c.proposeIDs()
	c.matrices.LastID += int64(len(c.operands))
	first := 0
	if c.call.Alpha == 0 {
		first = len(c.inputs()) // they are not read, and any matrices will do
	}
	for i := first; i < len(c.operands) && !unanimous; i++ {
		ids[i], err = c.reconcile(c.operands[i], ids[i])
		if err != nil {
			return err
		}
	}
	for i := first; i < len(c.operands); i++ {
		s := c.operands[i].view.Storage
		if s.ID.IsWrapped {
			s.ID = ids[i]
		}
	}
	return nil
}

// idPoll is what the ranks that hold a part of an operand know of it.
type idPoll struct {
	lowest, highest int64 // of the numbers that they know; the latter is 0 if there is none
	proposed        int64 // the lowest of all ranks' proposals
	// These say whether some rank passes a matrix of the library's, a wrapped one
	// that has been used, and a wrapped one that has not.
	allocated, used, unused bool
}

// pollID is collective.
func (c *Checker) pollID(s *matrix.Storage, proposed matrix.ID) (idPoll, error) {
	poll := idPoll{lowest: math.MaxInt64, proposed: proposed.Number}
	switch {
	case !hasSay(s):
	case s.ID.Number == 0:
		poll.unused = true
	default:
		poll.allocated = !s.ID.IsWrapped
		poll.used = s.ID.IsWrapped
		poll.lowest = s.ID.Number
		poll.highest = s.ID.Number
	}
	err := c.conn.Agree(wire.Ballot{Step: c.call.Name},
		wire.Min(&poll.lowest), wire.Max(&poll.highest), wire.Min(&poll.proposed),
		wire.Any(&poll.allocated), wire.Any(&poll.used), wire.Any(&poll.unused),
	)
	return poll, err
}

// hasSay reports whether it matters which matrix this rank passes. What it wraps
// without holding an element does not.
func hasSay(s *matrix.Storage) bool { return !s.ID.IsWrapped || s.Arrays() > 0 }

// reconcile finds the ID of an operand that is new on some ranks, or different. It is collective.
func (c *Checker) reconcile(o operand, proposed matrix.ID) (matrix.ID, error) {
	poll, err := c.pollID(o.view.Storage, proposed)
	if err != nil {
		return proposed, err
	}
	if poll.highest == 0 {
		return matrix.ID{Number: poll.proposed, IsWrapped: true}, nil
	}
	if poll.used && poll.unused {
		c.pairsFreely = true
	}
	agreed := poll.lowest == poll.highest || c.pairsFreely
	if poll.allocated {
		agreed = poll.lowest == poll.highest && !poll.used && !poll.unused
	}
	if !agreed {
		return proposed, c.blame(o)
	}
	return matrix.ID{Number: poll.highest, IsWrapped: true}, nil
}

// blame names two ranks that pass different matrices for an operand.
func (c *Checker) blame(o operand) error {
	type claim struct {
		ID     matrix.ID
		HasSay bool
	}
	s := o.view.Storage
	claims, err := wire.Gather(c.conn, c.call.Name, claim{ID: s.ID, HasSay: hasSay(s)})
	if err != nil {
		return err
	}
	first := slices.IndexFunc(claims, func(a claim) bool { return a.HasSay && a.ID.Number > 0 })
	known := claims[first].ID
	other := slices.IndexFunc(claims, func(b claim) bool {
		differs := b.ID.IsWrapped != known.IsWrapped || b.ID.Number > 0 && b.ID.Number != known.Number
		return b.HasSay && differs
	})
	err = fmt.Errorf("ranks disagree in %s: rank %d passes another matrix for %s than rank %d does",
		c.call.Name, max(first, other), o.name, min(first, other))
	if known.IsWrapped && claims[other].ID.IsWrapped {
		return fmt.Errorf("%w (if these arrays do make one matrix, wrap them anew)", err)
	}
	return err
}
