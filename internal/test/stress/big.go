package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/layout"
)

// A has a little over 2³¹ bytes, and is too thin to be cut into panels.
const bigRows, bigDepth = 1<<22 + 100, 64

// big multiplies an A that lies on rank 0 by two columns, one on each of two
// ranks. All of A must then reach rank 1, and is made to go as one message.
func big(out io.Writer, world comm.Comm, rows int) error {
	if world.Size() != 2 {
		return errors.New("big needs 2 ranks")
	}
	meter := &metered{}
	ctx, err := cosma.New(wire.Tap(world, meter.tap), cosma.WithSharedMemory(false))
	if err != nil {
		return err
	}
	defer ctx.Close()
	a, errA := cosma.NewMatrix[float64](ctx, layout.Single(rows, bigDepth, 0))
	b, errB := cosma.NewMatrix[float64](ctx, layout.ColSlabs(bigDepth, 1, 1))
	c, errC := cosma.NewMatrix[float64](ctx, layout.ColSlabs(rows, 1, 1))
	if err := errors.Join(errA, errB, errC); err != nil {
		return err
	}
	verify.Fill(verify.Blocks(a), 1)
	verify.Fill(verify.Blocks(b), 2)
	plan, err := cosma.PlanFor(ctx, a, b, c, cosma.WithSteps("sm1,sn1,sk1,pn2"))
	if err != nil {
		return err
	}
	err = plan.Multiply(1, a, b, 0, c)
	if err != nil {
		return err
	}
	err = verify.Check(world, verify.Product{
		M: rows, N: 2, K: bigDepth, Kind: dense.Float64, Alpha: 1,
		A: verify.Random(1), B: verify.Random(2), C: verify.Stored(verify.Blocks(c)),
	})
	if err != nil || world.Rank() != 0 {
		return err
	}
	block := rows * bigDepth * dense.Float64.Size()
	if meter.longest != block {
		return fmt.Errorf("the product is correct, but its longest message had %d bytes of %d", meter.longest, block)
	}
	fmt.Fprintf(out, "correct, with a local block and a message of %d bytes (%s)\n", block, mem.Format(int64(block)))
	return nil
}

// metered records a rank's longest message.
type metered struct {
	longest int
}

func (m *metered) tap(link wire.Link) wire.Link { return &meteredLink{Link: link, owner: m} }

type meteredLink struct {
	wire.Link
	owner *metered
	bytes int // so far, of a message that comes in pieces of wire.MaxMessage
}

func (l *meteredLink) Send(peer, tag int, b wire.Buffer) (wire.Request, error) {
	l.bytes += b.Bytes()
	l.owner.longest = max(l.owner.longest, l.bytes)
	if b.Bytes() < wire.MaxMessage { // the last piece
		l.bytes = 0
	}
	return l.Link.Send(peer, tag, b)
}
