//go:build cgo

package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/libmpi"
	"github.com/gocosma/gocosma/layout"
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

	first, shareErr := c.firstObjection(objection)
	switch {
	case errors.Is(shareErr, cosma.ErrBroken):
		return errors.Join(err, shareErr)
	case first != "":
		return errors.New(first)
	case objection != nil: // the memory limit leaves no room for the exchange
		return objection
	}
	return err
}

// refuse fails whichever call the other ranks are making.
func (c *apiContext) refuse() (started bool, err error) {
	return false, cosma.Redistribute[float32](c.ctx, 0, nil, 0, nil)
}

// firstObjection returns the objection of the lowest rank that has one, or "". It is
// collective. The texts travel as a matrix, with a column for each rank.
func (c *apiContext) firstObjection(own error) (string, error) {
	const longest, root = 256, 0
	column := make([]float32, longest)
	if own != nil {
		encode(column, fmt.Sprintf("rank %d: %v", c.ctx.Rank(), own))
	}
	ranks := c.ctx.Size()
	byRank := layout.BlockCyclic{Rows: longest, Cols: ranks, BlockRows: longest, BlockCols: 1, GridRows: 1, GridCols: ranks}
	texts := cosma.Wrap(c.ctx, byRank, layout.Array[float32]{Data: column})
	all, err := texts.Gather(root)
	if err != nil {
		return "", err
	}
	repeatFirstText(all)
	if err := texts.Scatter(root, all); err != nil {
		return "", err
	}
	return decode(column), nil
}

// repeatFirstText copies the first column that has a text into all of them.
func repeatFirstText(all layout.Array[float32]) {
	for first := range all.Cols {
		if all.At(0, first) == 0 {
			continue
		}
		for j := range all.Cols {
			for i := range all.Rows {
				all.Set(i, j, all.At(i, first))
			}
		}
		return
	}
}

// encode stores as much of a text as fits, one character in each element.
func encode(column []float32, text string) {
	characters := []rune(text)
	for i := range min(len(characters), len(column)) {
		column[i] = float32(characters[i])
	}
}

func decode(column []float32) string {
	characters := make([]rune, len(column))
	for i, element := range column {
		characters[i] = rune(element)
	}
	return strings.TrimRight(string(characters), "\x00")
}
