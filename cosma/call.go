package cosma

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/wire"
)

// call is the arguments of a product, or of a redistribution, which has no B.
type call struct {
	step        string
	kind        dense.Kind
	alpha, beta complex128
	a, b, c     view
	isProduct   bool
	plan        *plan // nil unless the call comes through one
	swapped     bool  // by normalize
	square      bool  // on all ranks
}

type namedView struct {
	name string
	*view
}

// views returns the operands, of which the first n are in use.
func (x *call) views() (all [3]namedView, n int) {
	if x.isProduct {
		return [3]namedView{{"A", &x.a}, {"B", &x.b}, {"C", &x.c}}, 3
	}
	return [3]namedView{{"A", &x.a}, {"B", &x.c}}, 2
}

// check finds this rank's objections to a call.
func (x *call) check(ctx *Context) error {
	views, n := x.views()
	for _, v := range views[:n] {
		if err := v.fault(); err != nil {
			return fmt.Errorf("%s: %w", v.name, err)
		} else if v.ctx != ctx {
			return fmt.Errorf("%s belongs to another context", v.name)
		}
	}
	if err := x.checkSizes(); err != nil {
		return err
	}
	if err := x.c.checkOwnBlocks(); err != nil {
		return fmt.Errorf("%s: %w", views[n-1].name, err)
	}
	for _, v := range views[:n-1] {
		if x.alpha != 0 && x.c.overlaps(*v.view) {
			return fmt.Errorf("%s overlaps %s: the result needs memory of its own", views[n-1].name, v.name)
		}
	}
	return nil
}

func (x *call) checkSizes() error {
	m, k := x.a.operand.Dims()
	depth, n := x.b.operand.Dims()
	rows, cols := x.c.operand.Dims()
	switch {
	case !x.isProduct && (m != rows || k != cols):
		return fmt.Errorf("sizes do not match: A is %d×%d and B is %d×%d", m, k, rows, cols)
	case !x.isProduct && x.a.operand.OnDevice != x.c.operand.OnDevice && (x.alpha != 1 || x.beta != 0):
		return errors.New("between host and GPU, Redistribute only copies: alpha must be 1 and beta 0")
	case x.isProduct && (k != depth || m != rows || n != cols):
		return fmt.Errorf("sizes do not match: A is %d×%d, B is %d×%d and C is %d×%d", m, k, depth, n, rows, cols)
	case x.plan != nil && (x.plan.size.M != m || x.plan.size.N != n || x.plan.size.K != k):
		s := x.plan.size
		return fmt.Errorf("the plan is for a %d×%d×%d product, but the matrices make %d×%d×%d", s.M, s.N, s.K, m, n, k)
	}
	return nil
}

// open is the reduction that begins every call. It makes sure that all ranks
// have the same arguments, and tells those that hold nothing of a matrix how
// the others store it.
func (c *Context) open(x *call) error {
	ballot := wire.Ballot{Step: x.step, Err: x.check(c), Describe: c.describe}
	views, n := x.views()
	var highestIDs, lowestIDs int64
	var notSquare, shrunk bool
	var columns, rows [3]bool
	if ballot.Err == nil {
		ballot.Args = x.plan.key().Ints(int(x.kind), bits(real(x.alpha)), bits(imag(x.alpha)), bits(real(x.beta)), bits(imag(x.beta)))
		highestIDs = c.digestIDs(x)
		lowestIDs = highestIDs
		notSquare = !x.isSquare()
		shrunk = c.device != nil && c.device.HasShrunk()
		for i, v := range views[:n] {
			ballot.Args = ballot.Args.Int(int(v.operand.Key()))
			columns[i] = v.order == columnMajor
			rows[i] = v.order == rowMajor
		}
	}
	err := c.conn.Agree(ballot, wire.Max(&highestIDs), wire.Min(&lowestIDs), wire.Any(&notSquare), wire.Any(&shrunk),
		wire.Any(&columns[0]), wire.Any(&columns[1]), wire.Any(&columns[2]), wire.Any(&rows[0]), wire.Any(&rows[1]), wire.Any(&rows[2]))
	if err != nil {
		return err
	}
	x.square = !notSquare
	if shrunk {
		c.forgetReserved()
	}
	for i, v := range views[:n] {
		switch {
		case columns[i] && rows[i]:
			return fmt.Errorf("%s: %w", v.name, errMixedOrder)
		case rows[i]:
			v.settleOrder(rowMajor)
		}
	}
	unanimous := highestIDs == lowestIDs
	if err := c.checkAllBlocks(x, unanimous); err != nil {
		return fmt.Errorf("%s: %w", views[n-1].name, err)
	}
	return c.identify(x, unanimous)
}

// isSquare reports whether A and B are the same block of one matrix, as in AᴴA.
func (x *call) isSquare() bool {
	a, b := x.a.operand, x.b.operand
	a.Op = b.Op
	return x.a.storage == x.b.storage && a == b
}

// bits returns the bits of x, with both zeros alike.
func bits(x float64) int { return int(math.Float64bits(x + 0)) }

func (x *call) describe() []string {
	args := []string{"type=" + x.kind.String(), fmt.Sprint("alpha=", x.alpha), fmt.Sprint("beta=", x.beta)}
	if x.plan != nil {
		args = append(args, fmt.Sprintf("plan=%08x", uint32(x.plan.key())))
	}
	views, n := x.views()
	for _, v := range views[:n] {
		args = append(args, describeOperand(v.name, v.operand)...)
	}
	return args
}

func describeOperand(name string, o engine.Operand) []string {
	return []string{
		fmt.Sprintf("%s=%d×%d", name, o.Rows, o.Cols), fmt.Sprintf("%s.offset=(%d, %d)", name, o.Row, o.Col),
		fmt.Sprintf("%s.op=%c", name, "NT?C"[o.Op]), fmt.Sprintf("%s.layout=%08x", name, uint32(o.Dist.Key)),
		fmt.Sprintf("%s.device=%t", name, o.OnDevice),
	}
}

// normalize applies C's op to the whole equation, so that the engine writes a
// plain column-major matrix: Cᵀ = Bᵀ·Aᵀ.
func (x *call) normalize() error {
	op := x.c.asStored().Op
	if x.a, x.b, x.c = x.a.apply(op), x.b.apply(op), x.c.apply(op); op.Transposes() && x.isProduct {
		x.a, x.b, x.swapped = x.b, x.a, true
	}
	if op.Conjugates() {
		x.alpha, x.beta = cmplx.Conj(x.alpha), cmplx.Conj(x.beta)
	}
	views, n := x.views()
	for _, v := range views[:n] {
		if o := v.asStored(); o.OnDevice && o.Op == dense.Conj && (x.isProduct || x.c.operand.OnDevice) {
			return errors.New("a matrix on a GPU cannot be conjugated without being transposed, as H() is for a transposed or row-major result")
		}
	}
	return nil
}
