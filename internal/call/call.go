// Package call is the first two stages of every routine. [Checker.Check] makes sure
// that the arguments are sound and that all ranks have the same. [Describe] then
// turns an equation into a task for the planner.
package call

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
)

// Call is what a user has asked for.
type Call struct {
	Routine Routine
	Flags
	Kind        dense.Kind
	Alpha, Beta complex128
	// A and B are read, and Result is written. A routine with two matrices has no B.
	A, B, Result matrix.View

	// A call that comes through a user's Plan has its request, and must have its sizes.
	HasPlan  bool
	PlanSize dense.MNK
	Request  plan.Request
	// OnlyPlans is set for a product that is not to be computed.
	OnlyPlans bool

	// A routine that needs no plan gives its name as Operation. It lists its other Arguments
	// as name=value, with this rank's Objection to them.
	Operation string
	Arguments []string
	Objection error
}

func (c *Call) signature() *signature { return &signatures[c.Routine] }

// Name returns what messages call it.
func (c *Call) Name() string {
	if c.OnlyPlans {
		return "PlanFor"
	}
	return cmp.Or(c.Operation, c.signature().name)
}

// An operand is a view, with the name that the user knows it by.
type operand struct {
	name string
	view *matrix.View
}

// maxOperands is the number of operands of a product.
const maxOperands = 3

// appendOperands appends the inputs, and then any result.
func (c *Call) appendOperands(list []operand) []operand {
	s := c.signature()
	if s.result != "A" {
		list = append(list, operand{name: "A", view: &c.A})
	}
	if s.hasB {
		list = append(list, operand{name: "B", view: &c.B})
	}
	if c.hasResult() {
		list = append(list, operand{name: s.result, view: &c.Result})
	}
	return list
}

func (c *Call) hasResult() bool { return c.signature().result != "" }

// digest hashes what must be the same on all ranks.
func (c *Call) digest(operands []operand) digest.Hash {
	bits := func(x float64) int { return int(math.Float64bits(x + 0)) } // both zeros alike
	hash := c.Request.Key.Ints(int(c.Kind), bits(real(c.Alpha)), bits(imag(c.Alpha)), bits(real(c.Beta)), bits(imag(c.Beta)))
	hash = hash.Ints(int(c.Side), int(c.Uplo), int(c.Trans), int(c.Diag))
	for _, argument := range c.Arguments {
		hash = hash.Text(argument)
	}
	for _, o := range operands {
		hash = hash.Int(int(o.view.Operand.Key()))
	}
	return hash
}

// arguments lists the same for people, as name=value.
func (c *Call) arguments(operands []operand) []string {
	args := []string{"type=" + c.Kind.String()}
	if c.Operation == "" {
		args = append(args, fmt.Sprint("alpha=", c.Alpha), fmt.Sprint("beta=", c.Beta))
	}
	args = append(args, c.Arguments...)
	args = append(args, c.Flags.arguments()...)
	if c.HasPlan {
		args = append(args, fmt.Sprintf("plan=%08x", uint32(c.Request.Key)))
	}
	for _, o := range operands {
		args = append(args, OperandArguments(o.name, o.view.Operand)...)
	}
	return args
}

// OperandArguments lists an operand as name=value, for ranks to compare.
func OperandArguments(name string, o dist.Operand) []string {
	letters := [...]rune{dense.NoTrans: 'N', dense.Trans: 'T', dense.Conj: '?', dense.ConjTrans: 'C'}
	return []string{
		fmt.Sprintf("%s=%d×%d", name, o.Rows, o.Cols),
		fmt.Sprintf("%s.offset=(%d, %d)", name, o.Row, o.Col),
		fmt.Sprintf("%s.op=%c", name, letters[o.Op]),
		fmt.Sprintf("%s.layout=%08x", name, uint32(o.Dist.Key)),
		fmt.Sprintf("%s.device=%t", name, o.OnDevice),
	}
}
