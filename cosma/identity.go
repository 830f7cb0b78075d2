package cosma

import (
	"fmt"
	"math"
	"slices"

	"github.com/gocosma/gocosma/internal/wire"
)

// A matrixID tells apart matrices of one layout, and is the same on all ranks.
//
// The library's own matrices get one when they are allocated. Ranks wrap arrays
// on their own and in any order, so those that first meet in a call are taken
// for one matrix, and get their ID there. A rank may wrap its part anew later.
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
	digest := wire.Hash(count(x.c.distinctOnAll))
	for _, id := range c.proposeIDs(views[:n]) {
		digest = digest.Int(int(id.number)).Int(int(count(id.wrapped)))
	}
	return int64(digest >> 1)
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

// reconcile finds the ID of an operand that is new on some ranks, or different. It is collective.
func (c *Context) reconcile(step string, v namedView, proposed matrixID) (matrixID, error) {
	const highest, lowest, lowestProposed = 0, 1, 2 // of Max; the last two negated
	const allocated, wrapped = 0, 1                 // of Sum
	// What a rank wraps without holding an element makes no difference.
	hasSay := !v.id.wrapped || len(v.byAddress) > 0
	ballot := wire.Ballot{Step: step}
	ballot.Tally.Max[lowest] = -math.MaxInt64
	ballot.Tally.Max[lowestProposed] = -proposed.number
	if hasSay {
		ballot.Tally.Sum[allocated] = count(!v.id.wrapped)
		ballot.Tally.Sum[wrapped] = count(v.id.wrapped)
	}
	if hasSay && v.id.number > 0 {
		ballot.Tally.Max[highest] = v.id.number
		ballot.Tally.Max[lowest] = -v.id.number
	}
	tally, err := c.conn.Agree(ballot)
	known := tally.Max[highest]
	switch {
	case err != nil:
		return proposed, err
	case known == 0:
		return matrixID{number: -tally.Max[lowestProposed], wrapped: true}, nil
	case known == -tally.Max[lowest] && min(tally.Sum[allocated], tally.Sum[wrapped]) == 0:
		return matrixID{number: known, wrapped: true}, nil
	}
	return proposed, c.blameMatrix(step, v, hasSay)
}

// blameMatrix names two ranks that pass different matrices for an operand.
func (c *Context) blameMatrix(step string, v namedView, hasSay bool) error {
	type claim struct {
		Number          int64
		Wrapped, HasSay bool
	}
	claims, err := wire.Gather(c.conn, step, claim{Number: v.id.number, Wrapped: v.id.wrapped, HasSay: hasSay})
	if err != nil {
		return err
	}
	first := slices.IndexFunc(claims, func(a claim) bool { return a.HasSay && a.Number > 0 })
	other := slices.IndexFunc(claims, func(b claim) bool {
		return b.HasSay && (b.Wrapped != claims[first].Wrapped || b.Number > 0 && b.Number != claims[first].Number)
	})
	return fmt.Errorf("ranks disagree in %s: rank %d passes another matrix for %s than rank %d does", step, max(first, other), v.name, min(first, other))
}
