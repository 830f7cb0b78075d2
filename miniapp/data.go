package main

import (
	"github.com/gocosma/gocosma/cosma"
	"github.com/gocosma/gocosma/internal/npy"
	"github.com/gocosma/gocosma/internal/quote"
	"github.com/gocosma/gocosma/internal/verify"
	"github.com/gocosma/gocosma/layout"
)

// load sets an operand from its source.
func (p *product[T]) load(o operand[T]) error {
	if !p.job.options.onDevice || !o.source.isRandom() {
		return p.fill(o.matrix, o)
	}
	host, err := p.newSlabs(o.matrix.Dims())
	if err != nil {
		return err
	}
	if err := p.fill(host, o); err != nil {
		return err
	}
	if err := cosma.Redistribute(p.ctx, 1, host, 0, o.matrix); err != nil {
		return err
	}
	return host.Close()
}

// fill sets a matrix from an operand's source. For a random one it must be on the host.
func (p *product[T]) fill(m *cosma.Matrix[T], from operand[T]) error {
	if from.source.isRandom() {
		verify.FillWith(verify.Blocks(m), from.source.random)
		return nil
	}
	return viewOf(m, from.readOp).Load(from.source.file.Path) // an op undoes itself
}

// newSlabs returns a host matrix that is cut evenly along its longer side.
func (p *product[T]) newSlabs(rows, cols int) (*cosma.Matrix[T], error) {
	if rows > cols {
		return cosma.NewMatrix[T](p.ctx, layout.EvenRowSlabs(rows, cols, p.ctx.Size()))
	}
	return cosma.NewMatrix[T](p.ctx, layout.EvenColSlabs(rows, cols, p.ctx.Size()))
}

// onHost returns m, or a copy of it if it is on the device.
func (p *product[T]) onHost(m *cosma.Matrix[T]) (*cosma.Matrix[T], error) {
	if !p.job.options.onDevice {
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
	c.A, err = p.input(p.A)
	if err != nil {
		return c, err
	}
	c.B, err = p.input(p.B)
	if err != nil {
		return c, err
	}
	if p.beta != 0 {
		c.Old, err = p.fromSource(p.C) // the product has overwritten it
		if err != nil {
			return c, err
		}
	}
	result, err := p.onHost(p.C.matrix)
	c.C = verify.Stored(verify.Blocks(result))
	return c, err
}

// input returns A or B as it entered the product. A file is not read again if
// its values are still in host memory.
func (p *product[T]) input(o operand[T]) (verify.Operand, error) {
	if o.source.isRandom() || p.job.options.onDevice {
		return p.fromSource(o)
	}
	return verify.Stored(verify.Blocks(o.matrix)).With(o.viewOp), nil
}

// fromSource returns an operand as it entered the product, from its seed or by
// reading its file again.
func (p *product[T]) fromSource(o operand[T]) (verify.Operand, error) {
	if o.source.isRandom() {
		return o.source.random.With(o.viewOp), nil
	}
	again, err := p.newSlabs(o.matrix.Dims())
	if err != nil {
		return verify.Operand{}, err
	}
	err = p.fill(again, o)
	return verify.Stored(verify.Blocks(again)).With(o.viewOp), err
}

// tryOutput finds out that the result cannot be saved before it is computed.
func (p *product[T]) tryOutput() error {
	if p.job.options.out == "" {
		return nil
	}
	return p.job.exitOnSignalAfter(func() error { return npy.Try(p.job.cancellable, p.job.options.out) })
}

// save writes C to the file of --out, if there is one.
func (p *product[T]) save() error {
	if p.job.options.out == "" {
		return nil
	}
	p.job.progress.show("writing " + quote.Path(p.job.options.out))
	err := p.job.exitOnSignalAfter(func() error { return p.C.matrix.Save(p.job.options.out) })
	if err != nil {
		return err
	}
	p.report.addOutput(p.job.options.out)
	return nil
}
