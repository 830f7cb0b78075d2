package plan

import (
	"cmp"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/grid"
	"github.com/gocosma/gocosma/internal/plan/partition"
)

// Operation is what a task computes.
type Operation uint8

// The operations.
const (
	Multiply     Operation = iota // C = alpha·A·B + beta·C
	Redistribute                  // C = alpha·A + beta·C
	Scale                         // C = beta·C
)

// String returns the operation's name.
func (o Operation) String() string {
	return [...]string{Multiply: "multiply", Redistribute: "redistribute", Scale: "scale"}[o]
}

var operandsOf = [...][]dist.Name{
	Multiply:     {dist.A, dist.B, dist.C},
	Redistribute: {dist.A, dist.C},
	Scale:        {dist.C},
}

// Operands names the operands that the operation touches.
func (o Operation) Operands() []dist.Name { return operandsOf[o] }

// Task is a call without its data and its scalars: all that a plan depends on,
// besides the machine. Its cells are column-major, and C has no Op. Only a task
// to scale may be empty.
type Task struct {
	Operation Operation
	Kind      dense.Kind
	// Those that the operation does not touch are left zero.
	A, B, C dist.Operand
	// Triangle is the part of C that is redistributed into, or scaled. Its diagonal
	// starts at C's first element.
	Triangle dense.Triangle
	// SameInputs is set if A and B are the same memory, as in AᴴA.
	SameInputs bool
	// Transposed is set if this is Cᵀ = Bᵀ·Aᵀ for what the caller asked.
	Transposed bool
	Request    Request
	// Held is set for a step of a larger routine. It is the bytes that the routine
	// takes of every rank's limit, this task's operands included.
	Held int64
}

// Request is what a user's Plan adds to a task. The zero Request adds nothing.
type Request struct {
	// Key digests the rest.
	Key digest.Hash
	// Prefix is the splits that the plan must start with, such as "pm2,sk4", in the caller's terms.
	Prefix string
	// Native is the Plan's own layouts, if it has made any.
	Native Native
}

// Operand returns an operand by its name.
func (t *Task) Operand(name dist.Name) dist.Operand {
	switch name {
	case dist.A:
		return t.A
	case dist.B:
		return t.B
	}
	return t.C
}

func (t *Task) setOperand(name dist.Name, o dist.Operand) {
	*[dist.Names]*dist.Operand{dist.A: &t.A, dist.B: &t.B, dist.C: &t.C}[name] = o
}

// bySize names the operands of a product from the smallest. Of equals, C is last.
func (t *Task) bySize() []dist.Name {
	elements := func(name dist.Name) int { return t.Operand(name).Rows * t.Operand(name).Cols }
	smaller := func(a, b dist.Name) int { return cmp.Compare(elements(a), elements(b)) }
	return slices.SortedStableFunc(slices.Values(Multiply.Operands()), smaller)
}

// Size returns m, n and k of a task to multiply.
func (t *Task) Size() dense.MNK {
	_, k := t.A.Dims()
	return dense.MNK{M: t.C.Rows, N: t.C.Cols, K: k}
}

// OnDevice reports whether some operand lies in GPU memory.
func (t *Task) OnDevice() bool { return t.A.OnDevice || t.B.OnDevice || t.C.OnDevice }

// AllOnDevice reports whether all operands of a product lie in GPU memory.
func (t *Task) AllOnDevice() bool { return t.A.OnDevice && t.B.OnDevice && t.C.OnDevice }

// Key digests the task.
func (t *Task) Key() digest.Hash {
	key := t.Request.Key.Ints(int(t.Operation), int(t.Kind), int(t.Triangle), int(t.Held)).Bool(t.Transposed).Bool(t.SameInputs)
	for _, name := range t.Operation.Operands() {
		key = key.Int(int(t.Operand(name).Key()))
	}
	return key
}

// prefix returns the steps that were asked for, in terms of this task.
func (t *Task) prefix() string {
	if t.Transposed {
		return grid.TransposeNotation(t.Request.Prefix)
	}
	return t.Request.Prefix
}

// HostBytes returns how many bytes of the operands each rank holds on the host.
func (t *Task) HostBytes() (byRank map[int]int64) {
	byRank = map[int]int64{}
	for _, name := range t.Operation.Operands() {
		if name != dist.B || !t.SameInputs {
			t.Operand(name).AddHostBytes(byRank, t.Kind)
		}
	}
	return byRank
}

// PlanningBytes estimates the memory that planning and compiling take for a moment,
// apart from the schedule: for the cells of one operand, and for the blocks along
// each dimension, which may be cut into a part for every rank.
func (t *Task) PlanningBytes(ranks int) (bytes int64) {
	const perCell = 64
	for _, name := range t.Operation.Operands() {
		bytes = max(bytes, perCell*int64(t.Operand(name).Dist.Cells()))
	}
	switch t.Operation {
	case Multiply:
		for _, d := range t.dimensions() {
			bytes += d.PlanningBytes(ranks)
		}
	case Redistribute:
		rows, cols := t.movedDimensions()
		bytes += rows.PlanningBytes(1) + cols.PlanningBytes(1)
	}
	return bytes
}

// dimensions returns m, n and k, each as its two operands have it.
func (t *Task) dimensions() (all [dense.Dims]partition.Dimension) {
	for name, shape := range shapes {
		rows, cols := t.Operand(dist.Name(name)).Ranges()
		all[shape.rows.dim][shape.rows.side] = rows
		all[shape.cols.dim][shape.cols.side] = cols
	}
	return all
}
