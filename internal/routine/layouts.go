package routine

import (
	"math"
	"slices"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/plan"
)

// This file lays out the scratch matrices. Each lies on the side of the bus of the
// matrix that it is copied from or to.

// layouts is what is worth keeping from one call to the next.
type layouts struct {
	ranksOn map[int][]int // by node
	natives *simplelru.LRU[nativeKey, plan.Native]
}

type nativeKey struct {
	product        plan.Product
	onGPU, sharing bool
}

func newLayouts(m *machine.Machine) layouts {
	const cachedNatives = 64
	l := layouts{ranksOn: map[int][]int{}}
	l.natives, _ = simplelru.NewLRU[nativeKey, plan.Native](cachedNatives, nil) // fails only for a size below 1
	for rank, node := range m.Topology.NodeOf {
		l.ranksOn[node] = append(l.ranksOn[node], rank)
	}
	return l
}

// isShared reports whether a scratch matrix is to lie in shared memory.
func (p *Program) isShared(onDevice bool) bool {
	return !onDevice && p.composer.rank.Machine.Topology.Sharing
}

// isOnOneNode reports whether all ranks can reach all of a scratch matrix.
func (p *Program) isOnOneNode(onDevice bool) bool {
	return p.isShared(onDevice) && len(p.composer.layouts.ranksOn) == 1
}

// evenSlabs cuts n indices into slabs, none of them empty.
func evenSlabs(n, most int) dist.Axis {
	splits := make([]int, min(n, most)+1)
	for i := range splits {
		splits[i] = dist.EvenSplit(n, len(splits)-1, i)
	}
	return dist.Contiguous(splits)
}

// oneArray returns a matrix that is one array in the only node's shared memory, so
// that BLAS can use any block of it in place. Op of it is rows×cols, and the ranks
// own slabs of those columns.
func (p *Program) oneArray(rows, cols int, op dense.Op) *dist.Distribution {
	slabs := evenSlabs(cols, p.composer.rank.Machine.Ranks())
	owners := make([]int, slabs.Coords)
	for rank := range owners {
		owners[rank] = rank
	}
	down, along := dense.Orient(op, evenSlabs(rows, 1), slabs)
	return dist.NewShared(down, along, owners, make([]int, len(owners)))
}

// operandOf returns a scratch matrix that suits a product, as its A or its C.
func (p *Program) operandOf(name dist.Name, size dense.MNK, onDevice bool) (matrix.View, error) {
	use, cols := input, size.K
	if name == dist.C {
		use, cols = output, size.N
	}
	if p.isOnOneNode(onDevice) {
		return p.newScratch(use, p.oneArray(size.M, cols, dense.NoTrans), false), nil
	}
	native, err := p.nativeLayouts(plan.Product{Size: size, Kind: p.asked.Kind, OnDevice: onDevice})
	if err != nil {
		return matrix.View{}, err
	}
	return p.newScratch(use, native.Operand(name).Dist, onDevice), nil
}

// cyclicLike returns a scratch matrix with the owners of a block-cyclic view. A copy
// between the two is local, and the copy lines up with whatever the view does.
func (p *Program) cyclicLike(v matrix.View) (like matrix.View, isCyclic bool) {
	stored := v.AsStored()
	rows, cols := stored.Stored()
	down, areRowsCyclic := rows.Alone()
	along, areColsCyclic := cols.Alone()
	if !areRowsCyclic || !areColsCyclic {
		return matrix.View{}, false
	}
	var owners, arrays []int
	for cell, owner := range stored.Dist.All() {
		owners = append(owners, owner)
		arrays = append(arrays, stored.Dist.Index(cell)) // one each
	}
	d := dist.New(down, along, owners)
	if p.isShared(stored.OnDevice) {
		d = dist.NewShared(down, along, owners, arrays)
	}
	return p.newScratch(input, d, stored.OnDevice).Apply(stored.Op & dense.Trans), true
}

// nativeLayouts ignores the memory limit, since only one of the three is allocated.
func (p *Program) nativeLayouts(product plan.Product) (plan.Native, error) {
	natives := p.composer.layouts.natives
	key := nativeKey{product: product, onGPU: p.onGPU, sharing: p.isShared(product.OnDevice)}
	if native, isCached := natives.Get(key); isCached {
		return native, nil
	}
	const unlimited = math.MaxInt64 / 2
	conditions := p.composer.engine.Conditions(p.onGPU)
	conditions.Limit = machine.Limit{Room: machine.Room{Fair: unlimited, Most: unlimited}}
	native, err := plan.NewNative(product, conditions)
	if err == nil {
		natives.Add(key, native)
	}
	return native, err
}

// slabsLike returns a scratch matrix of a view's size, of which each owner has some columns.
func (p *Program) slabsLike(v matrix.View, owners []int) matrix.View {
	rows, cols := v.Operand.Dims()
	// A CPU's BLAS gains more by having A on the left than transposing costs.
	op := dense.NoTrans
	if p.onGPU {
		op = v.AsStored().Op & dense.Trans
	}
	down, along := dense.Orient(op, evenSlabs(rows, 1), evenSlabs(cols, len(owners)))
	d := dist.New(down, along, owners)
	if p.isShared(v.Operand.OnDevice) {
		d = dist.NewShared(down, along, owners, owners) // an array each
	}
	return p.newScratch(output, d, v.Operand.OnDevice).Apply(op)
}

// holdersOfTriangle returns the ranks that hold each copy of a matrix that some readers
// need all of. That is each reader alone or, in shared memory, the ranks of their nodes.
func (p *Program) holdersOfTriangle(readers []int, onDevice bool) (holders [][]int) {
	topology := p.composer.rank.Machine.Topology
	if !p.isShared(onDevice) {
		return slices.Collect(slices.Chunk(readers, 1))
	}
	for i, reader := range readers { // node by node
		if i == 0 || !topology.SameNode(reader, readers[i-1]) {
			holders = append(holders, p.composer.layouts.ranksOn[topology.NodeOf[reader]])
		}
	}
	return holders
}

// replicated returns a square scratch matrix that each reader sees as one array.
func (p *Program) replicated(order int, readers []int, onDevice bool) matrix.View {
	holders := p.holdersOfTriangle(readers, onDevice)
	down, along := evenSlabs(order, 1), evenSlabs(order, len(holders[0]))
	down.Copies = len(holders)
	var owners []int
	for _, ranks := range holders {
		for slab := range along.Coords {
			owners = append(owners, ranks[slab%len(ranks)])
		}
	}
	d := dist.New(down, along, owners)
	if p.isShared(onDevice) {
		d = dist.NewShared(down, along, owners, make([]int, along.Coords))
	}
	return p.newScratch(input, d, onDevice)
}

// arrayOf returns the array of a scratch matrix that this rank sees as one.
func arrayOf(v matrix.View) dense.View {
	array := v.Storage.Cells[0] // which is where it starts
	array.Rows, array.Cols = v.Operand.Rows, v.Operand.Cols
	return array
}
