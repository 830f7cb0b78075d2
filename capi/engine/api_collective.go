//go:build cgo

package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/libmpi"
)

// Package cosma agrees on the mistakes that it finds, but some have no form in Go: a
// null pointer, a stale handle, mixed types. A rank with such an objection makes a call
// that must fail in place of the real one, which fails the others' too. Only then do the
// ranks exchange their objections, so a sound call sends no extra message.

// work is a collective call of package cosma. Until it has started, its result is as it was.
type work func() (started bool, err error)

// collectively does the work that prepare returns, unless prepare objects on some rank.
func (c *apiContext) collectively(prepare func() (work, error)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := libmpi.Join(); err != nil {
		return unavailable(err)
	}
	do, objection := prepare()
	if c.isDestroyed {
		return cmp.Or(objection, errors.New("the context was destroyed"))
	}
	if objection != nil {
		do = c.refuse
	}
	started, err := do()
	switch {
	case err == nil || errors.Is(err, cosma.ErrBroken):
		return err
	case started:
		return failed(err)
	}

	var own complaint
	if objection != nil {
		own.Text = fmt.Sprintf("rank %d: %v", c.ctx.Rank(), objection)
	}
	first, failure := c.exchange(own)
	switch {
	case failure != nil:
		return errors.Join(err, failure)
	case first.IsFatal:
		return broken(errors.New(first.Text))
	case first.Text != "":
		return errors.New(first.Text)
	}
	return err
}

// A complaint is a rank's reason for a failed call. The zero complaint is none.
type complaint struct {
	Text    string
	IsFatal bool // the context cannot be used again
}

// exchange returns the complaint of the lowest rank that has one, and a fatal one before
// any other. It is collective.
func (c *apiContext) exchange(own complaint) (complaint, error) {
	return comm.AllReduce(c.ranks, own, func(lower, higher complaint) complaint {
		if lower.Text == "" || higher.IsFatal && !lower.IsFatal {
			return higher
		}
		return lower
	})
}

// refuse fails whichever call the other ranks are making.
func (c *apiContext) refuse() (started bool, err error) {
	return false, cosma.Redistribute[float32](c.ctx, 0, nil, 0, nil)
}
