package cosma

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/engine/compile"
	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/layout"
)

// Plan is a product of fixed sizes, prepared once to be computed many times.
type Plan[T layout.Scalar] struct {
	ctx     *Context
	product plan.Product
	// request has no native layouts if the plan was made from matrices, until it
	// makes its own.
	request plan.Request
	// These are for the matrices that it was made from, or for its own.
	planned *plan.Plan
	report  Report
}

// NewPlan plans the product of an m×k and a k×n matrix, in the layout that moves
// least, and allocates its buffers. It refuses a product that cannot fit in
// memory before it allocates anything. It is collective.
func NewPlan[T layout.Scalar](ctx *Context, m, n, k int, options ...PlanOption) (*Plan[T], error) {
	if err := ctx.enter(); err != nil {
		return nil, err
	}
	defer ctx.leave()
	p := newPlan[T](ctx, dense.MNK{M: m, N: n, K: k}, options)
	if err := ctx.conn.AgreeOn("NewPlan", nil, p.arguments()...); err != nil {
		return nil, err
	}
	if err := p.layOut(); err != nil {
		return nil, err
	}
	return p, nil
}

// PlanFor plans C = A·B for matrices where they lie, and allocates its buffers.
// It is collective.
func PlanFor[T layout.Scalar](ctx *Context, a, b, c *Matrix[T], options ...PlanOption) (*Plan[T], error) {
	if err := ctx.enter(); err != nil {
		return nil, err
	}
	defer ctx.leave()
	m, k := a.Dims()
	_, n := b.Dims()
	p := newPlan[T](ctx, dense.MNK{M: m, N: n, K: k}, options)
	asked := p.callOf(1, a, b, 0, c)
	asked.OnlyPlans = true
	checked, err := ctx.checker.Check(asked)
	if err != nil {
		return nil, err
	}
	task, _ := call.Describe(checked.Equation())
	prepared, err := ctx.engine.Prepare(task)
	if err != nil {
		return nil, err
	}
	p.record(prepared)
	return p, nil
}

func newPlan[T layout.Scalar](ctx *Context, size dense.MNK, options []PlanOption) *Plan[T] {
	var chosen planConfig
	for _, option := range options {
		if option != nil {
			option(&chosen)
		}
	}
	p := &Plan[T]{
		ctx:     ctx,
		product: plan.Product{Size: size, Kind: dense.KindOf[T](), Prefix: chosen.steps, OnDevice: chosen.onDevice},
		request: plan.Request{Prefix: chosen.steps},
	}
	for _, argument := range p.arguments() {
		p.request.Key = p.request.Key.Text(argument)
	}
	return p
}

// arguments lists what must be the same on all ranks, as name=value.
func (p *Plan[T]) arguments() []string {
	return []string{
		fmt.Sprint("m=", p.product.Size.M),
		fmt.Sprint("n=", p.product.Size.N),
		fmt.Sprint("k=", p.product.Size.K),
		"type=" + p.product.Kind.String(),
		"steps=" + p.product.Prefix,
		fmt.Sprint("device=", p.product.OnDevice),
	}
}

func (p *Plan[T]) callOf(alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) call.Call {
	asked := product(alpha, a, b, beta, c)
	asked.HasPlan = true
	asked.PlanSize = p.product.Size
	asked.Request = p.request
	return asked
}

func (p *Plan[T]) record(prepared *engine.Prepared) {
	p.planned = prepared.Plan
	p.report = p.ctx.newReport(p.product.Size, prepared)
}

// layOut chooses the plan's own layouts and prepares their product. It is collective.
func (p *Plan[T]) layOut() (err error) {
	p.request.Native, err = p.ctx.engine.LayOut(p.product)
	if err != nil {
		return err
	}
	p.request.Key = p.request.Key.Int(int(p.request.Native.Operand(dist.C).Dist.Key))
	prepared, err := p.ctx.engine.Prepare(p.request.Task())
	if p.needsLayouts() {
		return p.layOut() // shared memory has just turned out not to work
	}
	if err != nil {
		return err
	}
	p.record(prepared)
	return nil
}

func (p *Plan[T]) needsLayouts() bool {
	native := p.request.Native
	return !native.Exists() || native.IsStale(p.ctx.rank.Machine.Topology)
}

var errNoPlan = errors.New("there is no plan: call NewPlan or PlanFor first")

// NewMatrices returns A, B and C, all zeros, in the layouts in which the product
// moves least. Each call makes three new ones. It is collective.
func (p *Plan[T]) NewMatrices() (a, b, c *Matrix[T], err error) {
	if p == nil {
		return nil, nil, nil, errNoPlan
	}
	if err := p.ctx.enter(); err != nil {
		return nil, nil, nil, err
	}
	defer p.ctx.leave()
	if err := p.ctx.conn.AgreeOn("NewMatrices", nil, p.arguments()...); err != nil {
		return nil, nil, nil, err
	}
	views, err := p.allocate()
	if errors.Is(err, resource.ErrSharingStopped) {
		views, err = p.allocate()
	}
	if err != nil {
		return nil, nil, nil, err
	}
	return typed[T](p.ctx, views[dist.A]), typed[T](p.ctx, views[dist.B]), typed[T](p.ctx, views[dist.C]), nil
}

func (p *Plan[T]) allocate() (views [dist.Names]matrix.View, err error) {
	if p.needsLayouts() {
		if err := p.layOut(); err != nil {
			return views, err
		}
	}
	return p.ctx.matrices.AllocateNative(p.product.Kind, p.request.Native)
}

// Multiply computes C = alpha·A·B + beta·C. The matrices must have the plan's
// sizes, but may have any layouts and places, so that an iteration can feed its
// result back. Repeating a call allocates nothing. It is collective.
func (p *Plan[T]) Multiply(alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) error {
	if p == nil {
		return errNoPlan
	}
	return p.ctx.execute(p.callOf(alpha, a, b, beta, c))
}

// Report describes the product for the matrices that the plan was made from, or
// for its own once it has any.
func (p *Plan[T]) Report() Report {
	if p == nil {
		return Report{}
	}
	return p.report
}

// Schedule lists what a rank does in the product that [Plan.Report] describes: its
// copies, messages, waits and multiplies. It is local, and any rank may ask about
// any other. If C is row-major or transposed, it is the schedule of Cᵀ = Bᵀ·Aᵀ, and
// says so. The text is for people, and may change from release to release.
func (p *Plan[T]) Schedule(rank int) (string, error) {
	if p == nil || p.planned == nil {
		return "", errNoPlan
	}
	if err := p.ctx.checkRank(rank); err != nil {
		return "", err
	}
	return compile.Schedule(p.planned, rank).String(), nil
}
