package job

import (
	"fmt"
	"strings"

	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/cli/level3"
	"github.com/gocosma/gocosma/internal/dense"
)

// IsRoutine reports whether p is a symmetric or triangular routine, and not gemm.
func (p Product) IsRoutine() bool { return p.Routine != "" }

// symmetricTwins has what each Hermitian routine is in a real type.
var symmetricTwins = map[level3.Routine]level3.Routine{
	level3.Hemm: level3.Symm, level3.Herk: level3.Syrk, level3.Her2k: level3.Syr2k,
}

// AsRoutine returns the call of a routine on p's type and base shape. It drops the flags that
// the routine does not take, so that calls which do the same are equal.
func (p Product) AsRoutine(routine level3.Routine, flags level3.Flags, op dense.Op) Product {
	isReal := !p.Kind().IsComplex()
	if isReal && routine.Signature().IsHermitian {
		routine = symmetricTwins[routine]
	}
	s := routine.Signature()
	switch {
	case !s.HasTranspose() || op == dense.NoTrans:
		op = dense.NoTrans
	case isReal:
		op = dense.Trans
	case s.Family == level3.Update:
		op = routine.Mirror()
	}
	p.Routine = routine
	p.Flags = flags.For(routine)
	if s.HasTranspose() {
		p.Trans = cli.Letter(op)
	}
	p.Base = Shape(routine.FullProduct(p.Side, dense.MNK(p.Base)))
	p.Transpose = fullTransposes(routine, p.Side, op).String()
	return p
}

// fullTransposes returns those of a routine's full product.
func fullTransposes(routine level3.Routine, side level3.Side, op dense.Op) cli.Ops {
	switch {
	case routine.Signature().Family == level3.Update && op == dense.NoTrans:
		return cli.Ops{B: routine.Mirror()}
	case side == level3.Right:
		return cli.Ops{B: op}
	}
	return cli.Ops{A: op}
}

// Call returns the call of p's routine.
func (p Product) Call() level3.Call {
	c := level3.Call{
		Routine: p.Routine,
		Flags:   p.Flags,
		Size:    dense.MNK(p.Shape),
		Kind:    p.Kind(),
		Alpha:   1,
		Beta:    complex(p.Beta, 0),
	}
	if p.Trans != "" {
		c.Op = p.op(p.Trans[0])
	}
	return c
}

// Form returns the routine and its flags, such as "trsm left lower nonunit N". It is empty for gemm.
func (p Product) Form() string { return Words(string(p.Routine), Words(p.Flags.List()...), p.Trans) }

// Words joins by spaces those of some texts that are not empty.
func Words(texts ...string) string {
	return strings.Join(strings.Fields(strings.Join(texts, " ")), " ")
}

func (p Product) routineHeading() string {
	heading := fmt.Sprintf("%s %s %v %s", p.Backend, p.Type, p.Shape, p.Form())
	if p.Routine.Signature().HasBeta() {
		heading += fmt.Sprintf(" beta=%g", p.Beta)
	}
	return fmt.Sprintf("%s ranks=%d", heading, p.Ranks)
}

// storedElements returns the size of a call's matrices, with both triangles.
func storedElements(c level3.Call) (elements float64) {
	for _, role := range c.Roles() {
		rows, cols := c.Dims(role)
		elements += float64(rows) * float64(cols)
	}
	return elements
}
