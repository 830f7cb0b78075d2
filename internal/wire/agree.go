package wire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gocosma/gocosma/internal/mem"
)

// Hash is a running digest, the same in every process. Start from zero.
type Hash uint64

// Int adds a number to the digest.
func (h Hash) Int(x int) Hash {
	z := (uint64(h) ^ uint64(x)) + 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return Hash(z ^ z>>31)
}

// Ints adds a list to the digest.
func (h Hash) Ints(xs ...int) Hash {
	for _, x := range xs {
		h = h.Int(x)
	}
	return h.Int(len(xs))
}

// Text adds a string to the digest.
func (h Hash) Text(s string) Hash {
	for i := range len(s) {
		h = h.Int(int(s[i]))
	}
	return h.Int(len(s))
}

// Ballot is one rank's part in an agreement.
type Ballot struct {
	// Step names the call. It must be the same on all ranks.
	Step string
	// Err is this rank's failure, if any.
	Err error
	// Args digests what must be the same on all ranks, and Describe, if not
	// nil, lists it for people as name=value. It is called only on a mismatch.
	Args     Hash
	Describe func() []string
	Tally    Tally
}

// Agree combines the ranks' tallies, in one small reduction. If a rank has
// failed, or ranks differ in step or arguments, all get an error that says which.
func (c *Conn) Agree(b Ballot) (Tally, error) {
	own := vote{Tally: b.Tally, failed: int64(c.Size()), lowest: uint64(b.Args.Text(b.Step))}
	if own.highest = own.lowest; b.Err != nil {
		own.failed = int64(c.Rank())
	}
	total, err := c.reduce(Step{Name: b.Step}, own)
	switch {
	case err != nil:
		return Tally{}, err
	case total.failed < int64(c.Size()):
		return Tally{}, c.shareFailure(b.Step, b.Err, int(total.failed))
	case total.lowest != total.highest:
		var args []string
		if b.Describe != nil {
			args = b.Describe()
		}
		return Tally{}, c.explain(b.Step, args)
	}
	return total.Tally, nil
}

// Check is a barrier that turns an error on any rank into an error on all.
func (c *Conn) Check(step string, err error) error {
	_, err = c.Agree(Ballot{Step: step, Err: err})
	return err
}

// shareFailure returns the error of the given rank, named unless all have it.
func (c *Conn) shareFailure(step string, own error, rank int) error {
	type failure struct {
		Text     []byte // since JSON would alter a string with a path that is not UTF-8
		NoMemory bool
	}
	var mine failure
	if own != nil {
		mine = failure{Text: []byte(own.Error()), NoMemory: errors.Is(own, mem.ErrExhausted)}
	}
	all, err := Gather(c, step, mine)
	if err != nil {
		return err
	}
	first := all[rank]
	differs := func(f failure) bool { return !bytes.Equal(f.Text, first.Text) || f.NoMemory != first.NoMemory }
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
func (c *Conn) explain(step string, args []string) error {
	all, err := Gather(c, step, append([]string{step}, args...))
	if err != nil {
		return err
	}
	for rank, other := range all {
		if other[0] != all[0][0] {
			return fmt.Errorf("ranks disagree: rank %d is in %s, but rank 0 is in %s", rank, other[0], all[0][0])
		}
		if !slices.Equal(other, all[0]) {
			return fmt.Errorf("ranks disagree in %s: rank %d has %s, but rank 0 has %s",
				step, rank, without(other, all[0]), without(all[0], other))
		}
	}
	return fmt.Errorf("ranks disagree on the arguments of %s", step)
}

func without(list, others []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(list), func(s string) bool { return slices.Contains(others, s) }), ", ")
}
