package cosma

import (
	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
)

// An operation is a collective call on one matrix, which needs no plan.
type operation struct {
	name string
	// arguments lists, as name=value, what must be the same on all ranks besides the matrix.
	arguments []string
	// objection is what this rank has found wrong with them.
	objection error
}

// inspect checks an operation that reads m, and then calls work, which is collective.
func (m *Matrix[T]) inspect(o operation, work func() error) error {
	return m.perform(o, call.Call{Routine: call.Inspect, A: m.untyped()}, work)
}

// update checks an operation that writes m, and then has each rank do its own work.
func (m *Matrix[T]) update(o operation, work func() error) error {
	return m.perform(o, call.Call{Routine: call.Update, Result: m.untyped()}, func() error {
		return m.ctx.conn.Check(o.name, work())
	})
}

func (m *Matrix[T]) perform(o operation, asked call.Call, work func() error) error {
	ctx, err := m.context()
	if err != nil {
		return err
	}
	asked.Kind = dense.KindOf[T]()
	return ctx.perform(o, asked, work)
}

func (c *Context) perform(o operation, asked call.Call, work func() error) error {
	if err := c.enter(); err != nil {
		return err
	}
	defer c.leave()
	asked.Alpha = 1
	asked.Operation = o.name
	asked.Arguments = o.arguments
	asked.Objection = o.objection
	if _, err := c.checker.Check(asked); err != nil {
		return err
	}
	return work()
}
