package cosma

import (
	"fmt"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/wire"
)

// A matrixID tells apart matrices of one layout, and is the same on all ranks.
//
// The library's own matrices get one when they are allocated. Ranks wrap arrays
// on their own and in any order, so those that first meet in a call are taken
// for one matrix, and get their ID there. If all ranks pass x, then y, and then
// rank 1 passes y where the others pass x, its 2 differs from their 1: an error.
//
// But a rank may also pass an array that no call has used, where the others pass x.
// That shows that the ranks count their arrays differently, so from then on any
// wrapped arrays may go together.
type matrixID struct {
	number  int64 // from 1; 0 for a wrapped matrix that no call has used
	wrapped bool
}

func (c *Context) newMatrixID() matrixID {
	c.lastMatrix++
	return matrixID{number: c.lastMatrix}
}

// proposeIDs returns the ID that each operand has, or will have if it is new on all ranks.
func (c *Context) proposeIDs(views []namedView) (ids [3]matrixID) {
	for i, v := range views {
		ids[i] = v.id
		if v.id.number > 0 {
			continue
		}
		first := 0 // one matrix may be several operands
		for views[first].storage != v.storage {
			first++
		}
		ids[i].number = c.lastMatrix + 1 + int64(first)
	}
	return ids
}

// digestIDs digests what this rank knows of a call's matrices. The ranks are
// unanimous if all have the same. It is not negative, so that it can be negated.
func (c *Context) digestIDs(x *call) int64 {
	views, n := x.views()
	hash := digest.Hash(count(x.c.distinctOnAll))
	for _, id := range c.proposeIDs(views[:n]) {
		hash = hash.Int(int(id.number)).Int(int(count(id.wrapped)))
	}
	return int64(hash >> 1)
}

// identify gives a call's operands their IDs. Unless the ranks are unanimous it is
// collective, and fails if they are known to pass different matrices.
func (c *Context) identify(x *call, unanimous bool) (err error) {
	views, n := x.views()
	ids := c.proposeIDs(views[:n])
	c.lastMatrix += int64(n)
	// With alpha = 0 the inputs are not read, and any matrices will do.
	first := 0
	if x.alpha == 0 {
		first = n - 1
	}
	for i := first; i < n && !unanimous; i++ {
		ids[i], err = c.reconcile(x.step, views[i], ids[i])
		if err != nil {
			return err
		}
	}
	for i := first; i < n; i++ {
		if views[i].id.wrapped {
			views[i].id = ids[i]
		}
	}
	return nil
}

// idPoll is what the ranks that hold a part of an operand know of it.
type idPoll struct {
	lowest, highest int64 // of the numbers that they know; the latter is 0 if there is none
	proposed        int64 // the lowest of all ranks' proposals
	// These count the ranks that pass a matrix of the library's, a wrapped one
	// that has been used, and a wrapped one that has not.
	allocated, used, unused bool
}

// pollID is collective.
func (c *Context) pollID(step string, v namedView, proposed matrixID) (idPoll, error) {
	poll := idPoll{lowest: math.MaxInt64, proposed: proposed.number}
	if v.hasSay() && v.id.number == 0 {
		poll.unused = true
	} else if v.hasSay() {
		poll.allocated = !v.id.wrapped
		poll.used = v.id.wrapped
		poll.highest = v.id.number
		poll.lowest = v.id.number
	}
	err := c.conn.Agree(wire.Ballot{Step: step}, wire.Max(&poll.highest), wire.Min(&poll.lowest), wire.Min(&poll.proposed),
		wire.Any(&poll.allocated), wire.Any(&poll.used), wire.Any(&poll.unused))
	return poll, err
}

// hasSay reports whether it matters which matrix this rank passes. What it wraps
// without holding an element does not.
func (v view) hasSay() bool { return !v.id.wrapped || len(v.byAddress) > 0 }

// reconcile finds the ID of an operand that is new on some ranks, or different. It is collective.
func (c *Context) reconcile(step string, v namedView, proposed matrixID) (matrixID, error) {
	poll, err := c.pollID(step, v, proposed)
	if err != nil {
		return proposed, err
	}
	if poll.highest == 0 {
		return matrixID{number: poll.proposed, wrapped: true}, nil
	}
	if poll.used && poll.unused {
		c.pairsFreely = true
	}
	agreed := poll.lowest == poll.highest || c.pairsFreely
	if poll.allocated {
		agreed = poll.lowest == poll.highest && !poll.used && !poll.unused
	}
	if !agreed {
		return proposed, c.blameMatrix(step, v)
	}
	return matrixID{number: poll.highest, wrapped: true}, nil
}

// blameMatrix names two ranks that pass different matrices for an operand.
func (c *Context) blameMatrix(step string, v namedView) error {
	type claim struct {
		Number          int64
		Wrapped, HasSay bool
	}
	claims, err := wire.Gather(c.conn, step, claim{Number: v.id.number, Wrapped: v.id.wrapped, HasSay: v.hasSay()})
	if err != nil {
		return err
	}
	first := slices.IndexFunc(claims, func(a claim) bool { return a.HasSay && a.Number > 0 })
	other := slices.IndexFunc(claims, func(b claim) bool {
		return b.HasSay && (b.Wrapped != claims[first].Wrapped || b.Number > 0 && b.Number != claims[first].Number)
	})
	err = fmt.Errorf("ranks disagree in %s: rank %d passes another matrix for %s than rank %d does", step, max(first, other), v.name, min(first, other))
	if claims[first].Wrapped && claims[other].Wrapped {
		return fmt.Errorf("%w (if these arrays do make one matrix, wrap them anew)", err)
	}
	return err
}
