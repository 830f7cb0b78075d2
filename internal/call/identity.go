package call

import (
	"fmt"
	"math"

	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/wire"
)

// This file catches ranks that pass different matrices of the same layout for one
// operand, which would silently give a wrong result. Each matrix has an ID, and the
// ranks compare those.
//
// The library numbers its own matrices as it allocates them. Wrap is local, so the
// ranks' arrays get their number in the first call in which they meet:
//
//	call   rank 0 passes   rank 1 passes   outcome
//	1      x, new          x, new          x is matrix 1
//	2      y, new          y, new          y is matrix 2
//	3      x (1)           y (2)           an error
//	4      x (1)           z, new          allowed
//
// In call 4 rank 1 has wrapped its array anew, as a program may. The numbers then no
// longer say which arrays belong together, so from then on the check is off for the
// context's wrapped matrices.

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
	hash := digest.Hash(0).Bool(c.call.hasResult() && c.call.Result.Storage.DistinctOnAll)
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
	allocated, seen, unseen bool
}

// pollID is collective.
func (c *Checker) pollID(s *matrix.Storage, proposed matrix.ID) (idPoll, error) {
	poll := idPoll{lowest: math.MaxInt64, proposed: proposed.Number}
	switch {
	case !hasSay(s): // it only proposes
	case s.ID.Number == 0:
		poll.unseen = true
	default:
		poll.allocated = !s.ID.IsWrapped
		poll.seen = s.ID.IsWrapped
		poll.lowest = s.ID.Number
		poll.highest = s.ID.Number
	}
	err := c.conn.Agree(wire.Ballot{Activity: c.call.Name()},
		wire.Min(&poll.lowest), wire.Max(&poll.highest), wire.Min(&poll.proposed),
		wire.Any(&poll.allocated), wire.Any(&poll.seen), wire.Any(&poll.unseen),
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
	if poll.seen && poll.unseen {
		c.pairsFreely = true
	}
	agreed := poll.lowest == poll.highest || c.pairsFreely
	if poll.allocated {
		agreed = poll.lowest == poll.highest && !poll.seen && !poll.unseen
	}
	if !agreed {
		return proposed, c.blame(o)
	}
	return matrix.ID{Number: poll.highest, IsWrapped: true}, nil
}

// blame names two ranks that pass different matrices for an operand.
func (c *Checker) blame(o operand) error {
	s := o.view.Storage
	first, _, err := c.conn.FirstRank(c.call.Name(), hasSay(s) && s.ID.Number > 0)
	if err != nil {
		return err
	}
	known, err := wire.Broadcast(c.conn, c.call.Name(), first, s.ID)
	if err != nil {
		return err
	}
	differs := s.ID.IsWrapped != known.IsWrapped || s.ID.Number > 0 && s.ID.Number != known.Number
	other, _, err := c.conn.FirstRank(c.call.Name(), hasSay(s) && differs)
	if err != nil {
		return err
	}
	otherID, err := wire.Broadcast(c.conn, c.call.Name(), other, s.ID)
	if err != nil {
		return err
	}
	err = fmt.Errorf("ranks disagree in %s: rank %d passes another matrix for %s than rank %d does",
		c.call.Name(), max(first, other), o.name, min(first, other))
	if known.IsWrapped && otherID.IsWrapped {
		return fmt.Errorf("%w (if these arrays do make one matrix, wrap them anew)", err)
	}
	return err
}
