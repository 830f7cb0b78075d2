package main

import (
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/npy"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/layout"
)

// load sets an operand from its source.
func (p *product[T]) load(o operand[T]) error {
	if !p.job.onDevice {
		return p.fill(o.Matrix, o)
	}
	host, err := p.newSlabs(o.Dims())
	if err != nil {
		return err
	}
	if err := p.fill(host, o); err != nil {
		return err
	}
	if err := cosma.Redistribute(p.ctx, 1, host, 0, o.Matrix); err != nil {
		return err
	}
	return host.Close()
}

// fill sets a host matrix from an operand's source.
func (p *product[T]) fill(m *cosma.Matrix[T], from operand[T]) error {
	if from.file == nil {
		verify.Fill(verify.Blocks(m), from.seed)
		return nil
	}
	return p.job.conn.Check("reading the input", eachBlock(m, from.readOp, from.file.Read))
}

// eachBlock reads or writes this rank's blocks of m, which is op of a file's matrix.
func eachBlock[T dense.Scalar](m *cosma.Matrix[T], op dense.Op, transfer func(v dense.View, op dense.Op, row, col int) error) error {
	for b := range verify.Blocks(m) {
		var storage dense.Op
		if b.Transposed {
			storage = dense.Trans
		}
		row, col := dense.Orient(storage, b.Row, b.Col)
		if err := transfer(b.View, op^storage, row, col); err != nil {
			return err
		}
	}
	return nil
}

// newSlabs returns a host matrix that is cut evenly along its longer side.
func (p *product[T]) newSlabs(rows, cols int) (*cosma.Matrix[T], error) {
	ranks, length := p.ctx.Size(), max(rows, cols)
	sizes := make([]int, ranks)
	for i := range sizes {
		sizes[i] = (length + i) / ranks
	}
	if rows > cols {
		return cosma.NewMatrix[T](p.ctx, layout.RowSlabs(cols, sizes...))
	}
	return cosma.NewMatrix[T](p.ctx, layout.ColSlabs(rows, sizes...))
}

// onHost returns m, or a copy of it if it is on the device.
func (p *product[T]) onHost(m *cosma.Matrix[T]) (*cosma.Matrix[T], error) {
	if !p.job.onDevice {
		return m, nil
	}
	host, err := p.newSlabs(m.Dims())
	if err != nil {
		return nil, err
	}
	return host, cosma.Redistribute(p.ctx, 1, m, 0, host)
}

// claim returns what the last run should have computed.
func (p *product[T]) claim() (c verify.Product, err error) {
	c = verify.Product{M: p.m, N: p.n, K: p.k, Kind: p.kind, Alpha: p.alpha, Beta: p.beta}
	if c.A, err = p.original(p.A, !p.job.onDevice); err != nil {
		return c, err
	}
	if c.B, err = p.original(p.B, !p.job.onDevice); err != nil {
		return c, err
	}
	if p.beta != 0 {
		if c.Old, err = p.original(p.C, false); err != nil {
			return c, err
		}
	}
	result, err := p.onHost(p.C.Matrix)
	c.C = verify.Stored(verify.Blocks(result))
	return c, err
}

// original returns an operand as it entered the product. A file is read again
// unless its values are still at hand.
func (p *product[T]) original(o operand[T], atHand bool) (verify.Operand, error) {
	switch {
	case o.file == nil:
		return verify.Random(o.seed).With(o.viewOp), nil
	case atHand:
		return verify.Stored(verify.Blocks(o.Matrix)).With(o.viewOp), nil
	}
	again, err := p.newSlabs(o.Dims())
	if err != nil {
		return verify.Operand{}, err
	}
	return verify.Stored(verify.Blocks(again)).With(o.viewOp), p.fill(again, o)
}

// tryOutput finds out that the result cannot be saved before it is computed.
func (p *product[T]) tryOutput(*report) error {
	if p.job.out == "" {
		return nil
	}
	out, err := npy.Create(p.job.conn, p.job.out, p.kind, p.m, p.n)
	if err == nil {
		out.Discard()
	}
	return err
}

func (p *product[T]) save(r *report) error {
	if p.job.out == "" {
		return nil
	}
	p.job.progress.show("writing " + quote.Path(p.job.out))
	result, err := p.onHost(p.C.Matrix)
	if err != nil {
		return err
	}
	out, err := npy.Create(p.job.conn, p.job.out, p.kind, p.m, p.n)
	if err != nil {
		return err
	}
	if err := out.Commit(eachBlock(result, dense.NoTrans, out.Write)); err != nil {
		return err
	}
	r.addOutput(p.job.out)
	return nil
}
