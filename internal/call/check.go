package call

import (
	"cmp"
	"fmt"

	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/wire"
)

// Checker checks the calls of one context. A repeated call costs one small
// reduction, and allocates nothing.
type Checker struct {
	conn     *wire.Conn
	backends *resource.Backends
	matrices *matrix.Registry
	// pairsFreely is set once ranks have paired a new wrapped array with a used one.
	pairsFreely bool

	// The call that is being checked.
	call      Call
	operands  []operand // its inputs, and then any result
	arguments func() []string
}

// NewChecker returns the checker of a context.
func NewChecker(conn *wire.Conn, backends *resource.Backends, matrices *matrix.Registry) *Checker {
	c := &Checker{conn: conn, backends: backends, matrices: matrices, operands: make([]operand, 0, maxOperands)}
	c.arguments = func() []string { return c.call.arguments(c.operands) }
	return c
}

// Checked is a call that all ranks have agreed on.
type Checked struct {
	Call
	// SameInputs is set if A and B are the same part of one matrix on all ranks, as in AᴴA.
	SameInputs bool
}

// Check is collective. It returns an error on all ranks if any has an objection,
// or if they differ in their arguments.
//
// Its reduction also carries what ranks must learn of each other at every call. So it
// tells the matrices their order and ID, and the back ends if a GPU has lost memory.
func (c *Checker) Check(call Call) (Checked, error) {
	c.call = call
	c.operands = c.call.appendOperands(c.operands[:0])
	defer func() { c.call = Call{} }() // let go of the caller's matrices

	found, err := c.vote(c.objection())
	if err != nil {
		return Checked{}, err
	}
	if found.gpuHasShrunk {
		c.backends.ForgetReserved()
	}
	if err := c.settleOrders(&found); err != nil {
		return Checked{}, err
	}
	unanimous := found.lowestIDs == found.highestIDs
	if err := c.checkCellsOfAll(unanimous); err != nil {
		return Checked{}, fmt.Errorf("%s: %w", c.result().name, err)
	}
	if err := c.identify(unanimous); err != nil {
		return Checked{}, err
	}
	return Checked{Call: call, SameInputs: !found.inputsDiffer}, nil
}

// These two are for a call that has a result.
func (c *Checker) inputs() []operand { return c.operands[:len(c.operands)-1] }
func (c *Checker) result() operand   { return c.operands[len(c.operands)-1] }

// objection returns what this rank can tell is wrong with the call.
func (c *Checker) objection() error {
	for _, o := range c.operands {
		if err := o.view.Fault(); err != nil {
			return fmt.Errorf("%s: %w", o.name, err)
		}
		if !o.view.Storage.BelongsTo(c.matrices) {
			return fmt.Errorf("%s belongs to another context", o.name)
		}
	}
	err := cmp.Or(c.call.Objection, c.call.checkFlags(), c.call.signature().checkSizes(&c.call))
	if err != nil || !c.call.hasResult() {
		return err
	}
	result := c.result()
	if err := checkOwnCells(*result.view); err != nil {
		return fmt.Errorf("%s: %w", result.name, err)
	}
	for _, input := range c.inputs() {
		if c.call.Alpha != 0 && result.view.Overlaps(*input.view) {
			return fmt.Errorf("%s overlaps %s: the result needs memory of its own", result.name, input.name)
		}
	}
	return nil
}

// hasSameInputs reports whether A and B are the same part of one matrix on this rank.
func (c *Call) hasSameInputs() bool {
	a, b := c.A.Operand, c.B.Operand
	a.Op = b.Op
	return c.A.Storage == c.B.Storage && a == b
}

// findings is what the ranks learn of each other in the reduction that opens a call.
type findings struct {
	// These are equal if all ranks know their matrices by the same IDs.
	lowestIDs, highestIDs int64
	// Each of the rest is set if it holds on some rank.
	inputsDiffer, gpuHasShrunk bool
	columnMajor, rowMajor      [maxOperands]bool
}

// vote is the reduction that opens a call.
func (c *Checker) vote(objection error) (found findings, err error) {
	ballot := wire.Ballot{Activity: c.call.Name(), Err: objection, Describe: c.arguments}
	if objection == nil {
		ballot.Args = c.call.digest(c.operands)
		ids := c.digestIDs()
		found = findings{lowestIDs: ids, highestIDs: ids, inputsDiffer: !c.call.hasSameInputs(), gpuHasShrunk: c.backends.HasShrunk()}
		for i, o := range c.operands {
			found.columnMajor[i] = o.view.Storage.Order == matrix.ColumnMajor
			found.rowMajor[i] = o.view.Storage.Order == matrix.RowMajor
		}
	}
	err = c.conn.Agree(ballot,
		wire.Min(&found.lowestIDs), wire.Max(&found.highestIDs),
		wire.Any(&found.inputsDiffer), wire.Any(&found.gpuHasShrunk),
		wire.Any(&found.columnMajor[0]), wire.Any(&found.rowMajor[0]),
		wire.Any(&found.columnMajor[1]), wire.Any(&found.rowMajor[1]),
		wire.Any(&found.columnMajor[2]), wire.Any(&found.rowMajor[2]),
	)
	return found, err
}

// settleOrders tells the ranks that hold nothing of a matrix how the others store it.
func (c *Checker) settleOrders(found *findings) error {
	for i, o := range c.operands {
		if found.columnMajor[i] && found.rowMajor[i] {
			return fmt.Errorf("%s: %w", o.name, matrix.ErrMixedOrder)
		}
		if found.rowMajor[i] {
			o.view.Storage.SetOrder(matrix.RowMajor)
		}
	}
	return nil
}
