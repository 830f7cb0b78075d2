package cosma

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/layout"
)

// Gemm computes C = alpha·A·B + beta·C, where A is m×k, B is k×n and C is m×n.
// Each may have any layout, and be a transpose or a block of a larger matrix.
// The plan is made on the first call and cached. It is collective.
func Gemm[T layout.Scalar](ctx *Context, alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) error {
	return ctx.execute(product(alpha, a, b, beta, c))
}

func product[T layout.Scalar](alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) call {
	return call{
		step: "Multiply", kind: dense.KindOf[T](), alpha: dense.Widen(alpha), beta: dense.Widen(beta),
		a: a.base(), b: b.base(), c: c.base(), isProduct: true,
	}
}

// Redistribute computes B = alpha·A + beta·B, for matrices of one size in any
// two layouts. It also uploads to a GPU and downloads from one, with alpha = 1
// and beta = 0. It is collective.
func Redistribute[T layout.Scalar](ctx *Context, alpha T, a *Matrix[T], beta T, b *Matrix[T]) error {
	return ctx.execute(call{
		step: "Redistribute", kind: dense.KindOf[T](), alpha: dense.Widen(alpha), beta: dense.Widen(beta), a: a.base(), c: b.base(),
	})
}

// execute checks a call, finds its schedule and runs it.
func (c *Context) execute(x call) error {
	if err := c.enter(); err != nil {
		return err
	}
	defer c.leave()
	start := time.Now()
	c.last = Stats{}
	p, err := c.prepare(x)
	if err == nil {
		err = c.reserve(p)
	}
	c.last.Agree = time.Since(start)
	if err == nil {
		err = c.run(&c.call, p)
	}
	c.call, c.last.Total = call{}, time.Since(start)
	if c.log.Enabled(context.Background(), slog.LevelDebug) {
		c.log.Debug(x.step, "time", c.last.Total, "compute", c.last.Compute, "wait", c.last.Wait, "sent", c.last.BytesSent, "error", err)
	}
	return err
}

// prepare makes x the call in progress, and returns its schedule.
func (c *Context) prepare(x call) (*compiled, error) {
	c.call = x
	if err := c.open(&c.call); err != nil {
		return nil, err
	}
	if err := c.call.normalize(); err != nil {
		return nil, err
	}
	return c.scheduleFor(c.call.task())
}

// run ends with a reduction, so that no rank returns while another still reads
// its operands, and so that all learn of a failure.
func (c *Context) run(x *call, p *compiled) error {
	args := engine.Call{Alpha: x.alpha, Beta: x.beta, A: x.a.cells, C: x.c.cells, Backend: p.backend, Offloads: p.onGPU, Device: c.device}
	if x.isProduct {
		args.B = x.b.cells
	}
	views, n := x.views()
	if p.onGPU && p.Multiplies || c.device != nil && (x.a.operand.OnDevice || x.c.operand.OnDevice) {
		for _, v := range views[:n] {
			c.pin(&v.memory)
		}
		c.pin(&c.buffers[engine.Private])
		c.pin(&c.buffers[engine.Shared])
	}
	for space := range c.buffers {
		args.Workspace[space] = c.buffers[space].ptr
	}
	if c.transport != nil {
		c.transport.Begin()
		defer c.transport.End()
	}
	err := c.runner.Run(p.Schedule, args)
	if c.transport != nil {
		err = cmp.Or(c.transport.Err(), err)
	}
	start, s := time.Now(), c.runner.Stats
	err = c.conn.Check("the end of a multiply", err)
	c.last = Stats{
		Agree: c.last.Agree, Pack: s.Pack, Wait: s.Wait + time.Since(start), Compute: s.Compute, Reduce: s.Reduce,
		BytesSent: s.Sent, BytesReceived: s.Received, Started: true,
	}
	return err
}
