package wire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/mem"
)

// Ballot is one rank's part in an agreement.
type Ballot struct {
	// Activity names the call. It must be the same on all ranks.
	Activity string
	// Err is this rank's failure, if any.
	Err error
	// Args digests what must be the same on all ranks, and Describe, if not
	// nil, lists it for people as name=value. It is called only on a mismatch.
	Args     digest.Hash
	Describe func() []string
}

// Agree is a barrier at which the ranks compare their ballots. If a rank has
// failed, or ranks differ in activity or arguments, all get an error that says which.
//
// The same message carries the reductions, whose variables then hold the result
// of all ranks. After an error they are unchanged.
func (c *Conn) Agree(b Ballot, reductions ...Reduction) error {
	args := uint64(b.Args.Text(b.Activity))
	own := vote{
		tally:       tallyOf(reductions),
		firstFailed: int64(c.Size()),
		lowestArgs:  args,
		highestArgs: args,
	}
	if b.Err != nil {
		own.firstFailed = int64(c.Rank())
	}
	total, err := c.reduce(Activity{Name: b.Activity}, own)
	switch {
	case err != nil:
		return err
	case total.firstFailed < int64(c.Size()):
		return c.shareFailure(b.Activity, b.Err, int(total.firstFailed))
	case total.lowestArgs != total.highestArgs:
		var described []string
		if b.Describe != nil {
			described = b.Describe()
		}
		return c.explain(b.Activity, described)
	}
	total.tally.storeIn(reductions)
	return nil
}

// AgreeOn is [Conn.Agree] for arguments that are given as name=value.
func (c *Conn) AgreeOn(activity string, err error, args ...string) error {
	ballot := Ballot{Activity: activity, Err: err, Describe: func() []string { return args }}
	for _, arg := range args {
		ballot.Args = ballot.Args.Text(arg)
	}
	return c.Agree(ballot)
}

// Check is a barrier that turns an error on any rank into an error on all.
func (c *Conn) Check(activity string, err error) error {
	return c.Agree(Ballot{Activity: activity, Err: err})
}

// shareFailure returns the error of the given rank, on all ranks. It begins with
// that rank's number, unless all ranks have failed in the same way.
func (c *Conn) shareFailure(activity string, own error, rank int) error {
	type failure struct {
		Text     []byte // since JSON would alter a string with a path that is not UTF-8
		NoMemory bool
	}
	var mine failure
	if own != nil {
		mine = failure{Text: []byte(own.Error()), NoMemory: errors.Is(own, mem.ErrExhausted)}
	}
	all, err := Gather(c, activity, mine)
	if err != nil {
		return err
	}
	first := all[rank]
	differs := func(f failure) bool {
		return !bytes.Equal(f.Text, first.Text) || f.NoMemory != first.NoMemory
	}
	if differs(mine) {
		own = errors.New(string(first.Text))
		if first.NoMemory {
			own = ofClass(own, mem.ErrExhausted)
		}
	}
	if !slices.ContainsFunc(all, differs) {
		return own
	}
	return fmt.Errorf("rank %d: %w", rank, own)
}

// explain names the first rank that differs from rank 0, and in what.
func (c *Conn) explain(activity string, args []string) error {
	all, err := Gather(c, activity, append([]string{activity}, args...))
	if err != nil {
		return err
	}
	stepOf := func(call []string) string { return call[0] } // the arguments follow it
	root := all[0]
	for rank, other := range all {
		if stepOf(other) != stepOf(root) {
			return fmt.Errorf("ranks disagree: rank %d is in %s, but rank 0 is in %s", rank, stepOf(other), stepOf(root))
		}
		if !slices.Equal(other, root) {
			return fmt.Errorf("ranks disagree in %s: rank %d has %s, but rank 0 has %s",
				activity, rank, without(other, root), without(root, other))
		}
	}
	return fmt.Errorf("ranks disagree on the arguments of %s", activity)
}

// without joins the entries of list that others lacks.
func without(list, others []string) string {
	inOthers := func(s string) bool { return slices.Contains(others, s) }
	rest := slices.DeleteFunc(slices.Clone(list), inOthers)
	return strings.Join(rest, ", ")
}
