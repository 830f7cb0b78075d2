package cosma

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/layout"
)

// Plan is a product of fixed sizes, prepared once to be computed many times.
type Plan[T layout.Scalar] struct{ plan }

// plan is a Plan without its type.
type plan struct {
	ctx  *Context
	kind dense.Kind
	size dense.MNK
	planConfig
	native *native // nil for a plan that was made from matrices, until it makes its own
	digest digest.Hash
	report Report
}

// NewPlan plans the product of an m×k and a k×n matrix, in the layout that moves
// least, and allocates its buffers. It refuses a product that cannot fit in
// memory before it allocates anything. It is collective.
func NewPlan[T layout.Scalar](ctx *Context, m, n, k int, options ...PlanOption) (*Plan[T], error) {
	if err := ctx.enter(); err != nil {
		return nil, err
	}
	defer ctx.leave()
	p := &Plan[T]{newPlan(ctx, dense.KindOf[T](), dense.MNK{M: m, N: n, K: k}, options)}
	if err := ctx.agree("NewPlan", nil, p.args()...); err != nil {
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
	var size dense.MNK
	size.M, size.K = a.Dims()
	_, size.N = b.Dims()
	p := &Plan[T]{newPlan(ctx, dense.KindOf[T](), size, options)}
	x := product(1, a, b, 0, c)
	x.step, x.plan = "PlanFor", &p.plan
	schedule, err := ctx.prepare(x)
	if ctx.call = (call{}); err != nil {
		return nil, err
	}
	p.setReport(schedule)
	return p, nil
}

func newPlan(ctx *Context, kind dense.Kind, size dense.MNK, options []PlanOption) plan {
	p := plan{ctx: ctx, kind: kind, size: size}
	for _, option := range options {
		if option != nil {
			option(&p.planConfig)
		}
	}
	for _, arg := range p.args() {
		p.digest = p.digest.Text(arg)
	}
	return p
}

func (p *plan) args() []string {
	return []string{
		fmt.Sprint("m=", p.size.M), fmt.Sprint("n=", p.size.N), fmt.Sprint("k=", p.size.K),
		"type=" + p.kind.String(), "steps=" + p.steps, fmt.Sprint("device=", p.onDevice),
	}
}

// key digests the plan, which may be nil.
func (p *plan) key() digest.Hash {
	if p == nil {
		return 0
	}
	return p.digest
}

// ownProduct returns the product of the plan's own matrices.
func (p *plan) ownProduct() engine.Product {
	operand := func(i int) engine.Operand { return newView(nil, p.native.dists[i], p.onDevice).operand }
	return engine.Product{Kind: p.kind, A: operand(0), B: operand(1), C: operand(2)}
}

// isNative reports whether a task's operands are laid out as the plan's own.
func (p *plan) isNative(t *task) bool {
	if p == nil || p.native == nil || t.swapped {
		return false
	}
	own := p.ownProduct()
	return own.A.Key() == t.A.Key() && own.B.Key() == t.B.Key() && own.C.Key() == t.C.Key()
}

// layOut chooses the plan's own layouts and compiles for them. It is collective.
func (p *plan) layOut() (err error) {
	if p.native, err = p.ctx.planNative(p.size, p.kind, p.planConfig); err != nil {
		return err
	}
	p.digest = p.digest.Int(int(p.native.dists[2].Key))
	t := task{Product: p.ownProduct(), plan: p}
	if min(p.size.M, p.size.N, p.size.K) == 0 {
		t.A, t.B = engine.Operand{}, engine.Operand{}
	}
	schedule, err := p.ctx.scheduleFor(t)
	if p.isStale() {
		return p.layOut()
	} else if err == nil {
		p.setReport(schedule)
	}
	return err
}

// isStale reports whether the layouts count on shared memory that is not there.
func (p *plan) isStale() bool { return p.native.sharing && !p.ctx.cluster.Sharing }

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
	if err := p.ctx.agree("NewMatrices", nil, p.args()...); err != nil {
		return nil, nil, nil, err
	}
	views, err := p.storeAll()
	if errors.Is(err, errSharingStopped) {
		views, err = p.storeAll()
	}
	if err != nil {
		return nil, nil, nil, err
	}
	return &Matrix[T]{views[0]}, &Matrix[T]{views[1]}, &Matrix[T]{views[2]}, nil
}

// storeAll allocates all three matrices or none.
func (p *plan) storeAll() (views [3]view, err error) {
	if p.native == nil || p.isStale() {
		if err := p.layOut(); err != nil {
			return views, err
		}
	}
	owners := []int{p.ctx.Rank()}
	if p.native.onGPU {
		owners = p.ctx.crews[p.ctx.Rank()]
	}
	for i, d := range p.native.dists {
		if views[i], err = p.ctx.store(p.kind, d, p.onDevice, owners); err != nil {
			for _, v := range views[:i] {
				err = errors.Join(err, p.ctx.discard(v.storage))
			}
			break
		}
	}
	return views, err
}

// Multiply computes C = alpha·A·B + beta·C. The matrices must have the plan's
// sizes, but may have any layouts and places, so that an iteration can feed its
// result back. Repeating a call allocates nothing. It is collective.
func (p *Plan[T]) Multiply(alpha T, a, b *Matrix[T], beta T, c *Matrix[T]) error {
	if p == nil {
		return errNoPlan
	}
	x := product(alpha, a, b, beta, c)
	x.plan = &p.plan
	return p.ctx.execute(x)
}

// Report describes the product for the matrices that the plan was made from, or
// for its own once it has any.
func (p *Plan[T]) Report() Report {
	if p == nil {
		return Report{}
	}
	return p.report
}
