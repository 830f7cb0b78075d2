package plan

import (
	"errors"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/plan/grid"
)

// Product is a product whose layouts are left to the planner.
type Product struct {
	Size   dense.MNK
	Kind   dense.Kind
	Prefix string // as in a Request
	// OnDevice puts the matrices in GPU memory.
	OnDevice bool
}

// Native is the layouts in which a product moves least, with the bricks that they
// were made for. The zero Native has none.
type Native struct{ layouts *nativeLayouts }

type nativeLayouts struct {
	product  Product
	division division
	operands [dist.Names]dist.Operand
	onGPU    bool
	sharing  bool // whether they count on shared memory
}

// NewNative divides a product evenly within the memory limit, and lays out its matrices.
func NewNative(product Product, c Conditions) (Native, error) {
	m := c.Machine
	w := c.workers()
	room := c.Limit.Room
	ranksPerWorker := 1
	holding := nativeOwners{topology: m.Topology}
	switch {
	case product.OnDevice:
		holding.topology.Sharing = false
		room = machine.Room{} // the limit is on host memory
	case c.OnGPU && (m.Topology.Sharing || !c.Limit.IsCap):
		// A GPU's worker has the memory of the ranks that it serves. Where it can
		// read theirs in place, they hold their parts of the matrices themselves.
		ranksPerWorker = m.Ranks()
		for _, worker := range w.ranks {
			ranksPerWorker = min(ranksPerWorker, len(m.GPUs.Served[worker]))
		}
		if m.Topology.Sharing {
			holding.served = m.GPUs.Served
		}
	}

	divideIn := func(perRank int64) (division, error) {
		perWorker := min(perRank, math.MaxInt64/int64(ranksPerWorker)) * int64(ranksPerWorker)
		return divideEvenly(c, w, grid.Problem{
			Size:         product.Size,
			ElementSize:  product.Kind.Size(),
			Prefix:       product.Prefix,
			Memory:       perWorker,
			SharedMemory: holding.topology.Sharing,
			HasHolders:   holding.served != nil && len(w.ranks) < m.Ranks(),
			OnDevice:     product.OnDevice,
			Model:        c.model(product.Size, product.Kind, product.OnDevice),
		})
	}
	even, err := divideIn(room.Fair)
	if errors.Is(err, mem.ErrExhausted) && room.Most > room.Fair {
		even, err = divideIn(room.Most)
	}
	if errors.Is(err, mem.ErrExhausted) {
		return Native{}, c.Limit.Explain(err)
	}
	if err != nil {
		return Native{}, err
	}

	layouts := &nativeLayouts{product: product, division: even, onGPU: c.OnGPU, sharing: holding.topology.Sharing}
	for name := range dist.Names {
		layouts.operands[name] = dist.Whole(holding.layOut(name, product.Size, &even))
		layouts.operands[name].OnDevice = product.OnDevice
	}
	return Native{layouts: layouts}, nil
}

// Exists reports whether there are layouts. The other methods need them.
func (n Native) Exists() bool { return n.layouts != nil }

// Operand returns one of the three matrices.
func (n Native) Operand(name dist.Name) dist.Operand { return n.layouts.operands[name] }

// OnGPU reports whether the layouts were made for the GPUs' workers.
func (n Native) OnGPU() bool { return n.layouts.onGPU }

// IsStale reports whether the layouts count on shared memory that is no longer there.
func (n Native) IsStale(now machine.Topology) bool { return n.layouts.sharing && !now.Sharing }

// Task returns the product of the three matrices, for a request that has them.
func (r Request) Task() Task {
	n := r.Native
	t := Task{Operation: Scale, Kind: n.layouts.product.Kind, C: n.Operand(dist.C), Request: r}
	if !n.layouts.product.Size.IsEmpty() {
		t.Operation = Multiply
		t.A = n.Operand(dist.A)
		t.B = n.Operand(dist.B)
	}
	return t
}

// IsNative reports whether a task multiplies matrices in its request's own layouts.
func (t *Task) IsNative() bool {
	if t.Operation != Multiply || t.Transposed || !t.Request.Native.Exists() {
		return false
	}
	for name := range dist.Names {
		if t.Operand(name).Key() != t.Request.Native.Operand(name).Key() {
			return false
		}
	}
	return true
}

// nativeWords counts, for each operand, what the workers of a grid get from others.
// What the ranks that a GPU's worker serves hold counts as its own.
func nativeWords(size, bricks dense.MNK) [dist.Names]float64 {
	m, n, k := float64(size.M), float64(size.N), float64(size.K)
	return [dist.Names]float64{
		dist.A: m * k * float64(bricks.N-1),
		dist.B: k * n * float64(bricks.M-1),
		dist.C: m * n * float64(bricks.K-1),
	}
}
