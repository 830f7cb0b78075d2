package wire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/internal/digest"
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
		Text    string
		Classes classes
	}
	var mine failure
	if own != nil {
		mine = failure{Text: own.Error(), Classes: classesOf(own)}
	}
	first, err := Broadcast(c, activity, rank, mine)
	if err != nil {
		return err
	}
	if mine != first {
		own = first.Classes.withText(first.Text)
	}
	_, someDiffer, err := c.FirstRank(activity, mine != first)
	if err != nil {
		return err
	}
	if !someDiffer {
		return own
	}
	return fmt.Errorf("rank %d: %w", rank, own)
}

// FirstRank returns the lowest rank on which a condition holds, if there is any. It is
// collective, and ranks must be known to be in the same call.
func (c *Conn) FirstRank(activity string, holds bool) (rank int, found bool, err error) {
	own := vote{firstFailed: int64(c.Size())}
	if holds {
		own.firstFailed = int64(c.Rank())
	}
	total, err := c.reduce(Activity{Name: activity}, own)
	rank = int(total.firstFailed)
	return rank, rank < c.Size(), err
}

// explain names the first rank that differs from rank 0, and in what.
func (c *Conn) explain(activity string, args []string) error {
	type call struct {
		Activity string
		Args     []string
	}
	own := call{Activity: activity, Args: args}
	root, err := Broadcast(c, activity, 0, own)
	if err != nil {
		return err
	}
	differs := own.Activity != root.Activity || !slices.Equal(own.Args, root.Args)
	rank, found, err := c.FirstRank(activity, differs)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("ranks disagree on the arguments of %s", activity)
	}
	other, err := Broadcast(c, activity, rank, own)
	if err != nil {
		return err
	}
	if other.Activity != root.Activity {
		return fmt.Errorf("ranks disagree: rank %d is in %s, but rank 0 is in %s", rank, other.Activity, root.Activity)
	}
	return fmt.Errorf("ranks disagree in %s: rank %d has %s, but rank 0 has %s",
		root.Activity, rank, without(other.Args, root.Args), without(root.Args, other.Args))
}

// without joins the entries of list that others lacks.
func without(list, others []string) string {
	inOthers := func(s string) bool { return slices.Contains(others, s) }
	rest := slices.DeleteFunc(slices.Clone(list), inOthers)
	return strings.Join(rest, ", ")
}
