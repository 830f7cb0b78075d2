package cpu

import (
	"github.com/gocosma/gocosma/internal/dense"
)

// ReserveTriangular implements [backend.Backend].
func (c *BLAS) ReserveTriangular(*dense.Triangular) error {
	return c.kernel.reserve(int(c.threads.Load()))
}

// ApplyTriangular implements [backend.Backend].
func (c *BLAS) ApplyTriangular(t *dense.Triangular) error {
	switch {
	case t.A.OnDevice || t.B.OnDevice:
		return errOnDevice
	case t.B.Empty():
		return nil
	case t.Alpha == 0:
		t.B.Clear()
		return nil
	}
	plain, conjugatesB := t.ForBLAS()
	if conjugatesB {
		t.B.Conjugate()
		defer t.B.Conjugate()
	}
	_, n := t.Dims()
	_, width := dense.Orient(t.OpB, c.limit, c.mostColumns(t.B))
	for j := 0; j < n; j += width {
		err := c.applyInHalves(plain.Columns(j, min(width, n-j)))
		if err != nil {
			return err
		}
	}
	return nil
}

// applyInHalves halves a triangle until the kernel can take it.
func (c *BLAS) applyInHalves(t dense.Triangular) error {
	height, _ := dense.Orient(t.OpB, c.limit, c.mostColumns(t.B))
	if t.A.Cols <= min(height, c.mostColumns(t.A), c.kernel.largestTriangle(t)) {
		t.A = tighten(t.A)
		t.B = tighten(t.B)
		return c.kernel.triangular(t, int(c.threads.Load()))
	}
	first, between, last := t.Split(t.A.Cols / 2)
	err := c.applyInHalves(first)
	if err != nil {
		return err
	}
	err = c.multiply(&between)
	if err != nil {
		return err
	}
	return c.applyInHalves(last)
}
