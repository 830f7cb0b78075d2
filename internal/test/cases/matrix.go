package cases

import (
	"cmp"

	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/layout"
)

// matrix is an operand in a run.
type matrix[T layout.Scalar] struct {
	Operand
	name       string
	rows, cols int
	entries    entries // as they should be now

	held    []holding[T]     // this rank's arrays, if the operand has a Layout
	wrapped *cosma.Matrix[T] // those arrays, as a matrix
	own     *cosma.Matrix[T] // the library's memory: from the plan, or on a device
	view    *cosma.Matrix[T] // what the call gets: own or wrapped, or a block of one
}

// fill gives the matrix its entries, and sets its view.
func (m *matrix[T]) fill(ctx *cosma.Context) (err error) {
	if m.Layout == nil {
		m.view = m.own
		if m.own == nil { // the B of a Move
			return nil
		}
		return m.own.Fill(func(i, j int) T { return dense.Narrow[T](m.entries(i, j)) })
	}

	m.held = holdings[T](m.Operand, ctx.Rank())
	var arrays []layout.Array[T]
	for _, h := range m.held {
		h.set(m.Operand, m.rows, m.cols, m.entries)
		arrays = append(arrays, h.Array)
	}
	m.wrapped = cosma.Wrap(ctx, m.Layout, arrays...)
	whole := m.wrapped
	if m.OnDevice {
		err = m.copyToDevice(ctx)
		whole = m.own
	}

	rows, cols := dense.Orient(m.Op, m.rows, m.cols)
	m.view = whole.Sub(m.Row, m.Col, rows, cols)
	switch m.Op {
	case dense.Trans:
		m.view = m.view.T()
	case dense.ConjTrans:
		m.view = m.view.H()
	}
	return err
}

// copyToDevice replaces own by a copy of wrapped in device memory.
func (m *matrix[T]) copyToDevice(ctx *cosma.Context) error {
	err := m.own.Close()
	if err != nil {
		return err
	}
	m.own, err = cosma.NewDeviceMatrix[T](ctx, m.Layout)
	if err != nil {
		return err
	}
	return cosma.Redistribute(ctx, 1, m.wrapped, 0, m.own)
}

// check compares all of the rank's arrays with what they should hold.
func (m *matrix[T]) check(ctx *cosma.Context) error {
	got := m.held
	switch {
	case m.view == nil:
		return nil
	case m.Layout == nil: // only the library knows who holds what, so rank 0 checks all of it
		whole, err := m.own.Gather(0)
		if err != nil {
			return err
		}
		m.Operand = Operand{Layout: layout.Single(m.rows, m.cols, 0)}
		got = []holding[T]{{Array: whole}}
	case m.OnDevice:
		if err := cosma.Redistribute(ctx, 1, m.own, 0, m.wrapped); err != nil {
			return err
		}
	}
	var first error
	for i, want := range holdings[T](m.Operand, ctx.Rank()) {
		want.set(m.Operand, m.rows, m.cols, m.entries)
		first = cmp.Or(first, compare(m.name, got[i].Data, want.Data))
	}
	return first
}
