package cosma

import (
	"context"
	"log/slog"
	"time"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/layout"
)

// Gemm computes C = alpha·A·B + beta·C, where A is m×k, B is k×n and C is m×n.
// Each may have any layout, and be a transpose or a block of a larger matrix.
// The plan is made on the first call and cached. It is collective.
func Gemm[T layout.Scalar](ctx *Context, alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) error {
	return ctx.execute(product(alpha, a, b, beta, c))
}

func product[T layout.Scalar](alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) call.Call {
	return call.Call{
		Name:      "Multiply",
		Operation: plan.Multiply,
		Kind:      dense.KindOf[T](),
		Alpha:     dense.Widen(alpha),
		Beta:      dense.Widen(beta),
		A:         a.untyped(),
		B:         b.untyped(),
		Result:    c.untyped(),
	}
}

// Redistribute computes B = alpha·A + beta·B, for matrices of one size in any
// two layouts. It also uploads to a GPU and downloads from one, with alpha = 1
// and beta = 0. It is collective.
func Redistribute[T layout.Scalar](ctx *Context, alpha T, a *Matrix[T], beta T, b *Matrix[T]) error {
	return ctx.execute(call.Call{
		Name:      "Redistribute",
		Operation: plan.Redistribute,
		Kind:      dense.KindOf[T](),
		Alpha:     dense.Widen(alpha),
		Beta:      dense.Widen(beta),
		A:         a.untyped(),
		Result:    b.untyped(),
	})
}

// execute takes a call through its stages: check, describe, plan, compile and run.
// Just before the run, the back ends reserve the memory that they will need.
func (c *Context) execute(asked call.Call) (err error) {
	if err := c.enter(); err != nil {
		return err
	}
	defer c.leave()
	start := time.Now()
	c.last = Stats{}
	defer func() {
		c.last.Total = time.Since(start)
		c.logCall(asked.Name, err)
	}()

	prepared, data, err := c.prepare(asked)
	if err == nil {
		err = c.engine.Reserve(prepared)
	}
	c.last.Agree = time.Since(start)
	if err != nil {
		return err
	}
	stats, err := c.engine.Run(prepared, data)
	c.last.record(stats)
	return err
}

// prepare is the stages up to compiling. None of them touches an element.
func (c *Context) prepare(asked call.Call) (prepared *engine.Prepared, data matrix.Data, err error) {
	checked, err := c.checker.Check(asked)
	if err != nil {
		return nil, data, err
	}
	task, data, err := call.Describe(checked)
	if err != nil {
		return nil, data, err
	}
	prepared, err = c.engine.Prepare(task) // plans and compiles, unless it is cached
	return prepared, data, err
}

func (c *Context) logCall(name string, err error) {
	log := c.rank.Log
	if log.Enabled(context.Background(), slog.LevelDebug) {
		log.Debug(name, "time", c.last.Total, "compute", c.last.Compute, "wait", c.last.Wait, "sent", c.last.BytesSent, "error", err)
	}
}
