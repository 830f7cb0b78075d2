package plan

import (
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
)

// nativeOwners is the ranks that may hold a part of a native matrix.
type nativeOwners struct {
	topology machine.Topology
	// served lists the ranks that divide a worker's part between them. A worker
	// that is not listed holds its part alone.
	served map[int][]int
}

// layOut returns the native distribution of one operand.
//
// The bricks that use a face own equal slabs of it: rows of A, and columns of B
// and C. So every panel of k draws evenly on them. With shared memory, the
// adjacent slabs on one node are one array, which BLAS reads in place.
func (o nativeOwners) layOut(name dist.Name, size dense.MNK, a *Assignment) *dist.Distribution {
	// toStored turns (slab, face) into (row, column).
	toStored := dense.Trans
	if name == dist.A {
		toStored = dense.NoTrans
	}
	sliced, whole := dense.Orient(toStored, shapes[name].rows.dim, shapes[name].cols.dim)
	across := dense.ThirdDim(sliced, whole)
	line := a.Grid.Of(across)
	perWorker := 1
	for _, worker := range a.Ranks {
		perWorker = max(perWorker, len(o.served[worker]))
	}
	perFace := line * perWorker
	slabs := dist.Contiguous(nestedSplits(size.Of(sliced), a.Grid.Of(sliced), line, perWorker))
	faces := dist.Contiguous(nestedSplits(size.Of(whole), a.Grid.Of(whole)))
	rows, cols := dense.Orient(toStored, slabs, faces)

	owners := make([]int, slabs.Coords*faces.Coords)
	arrays := make([]int, len(owners))
	array := 0
	for face := range faces.Coords {
		previous := 0 // the owner of the slab before
		for slab := range slabs.Coords {
			brick := dense.MNK{}.With(sliced, slab/perFace).With(across, slab/perWorker%line).With(whole, face)
			owner := a.RankOf(brick)
			if served, isListed := o.served[owner]; isListed {
				owner = served[slab%perWorker*len(served)/perWorker]
			}
			if slab%perFace == 0 || !o.topology.SameNode(owner, previous) {
				array++
			}
			previous = owner
			row, col := dense.Orient(toStored, slab, face)
			owners[row*cols.Coords+col] = owner
			arrays[row*cols.Coords+col] = array
		}
	}
	// What only its owner touches is better off in private memory, which is not rationed.
	othersTouchIt := perWorker > 1 || name != dist.C && line > 1
	if o.topology.Sharing && othersTouchIt {
		return dist.NewShared(rows, cols, owners, arrays)
	}
	return dist.New(rows, cols, owners)
}

// nestedSplits divides n indices into even parts, each of those again, and so on.
func nestedSplits(n int, counts ...int) []int {
	splits := []int{0, n}
	for _, count := range counts {
		finer := make([]int, 0, (len(splits)-1)*count+1)
		for i, from := range splits[:len(splits)-1] {
			for part := range count {
				finer = append(finer, from+dist.EvenSplit(splits[i+1]-from, count, part))
			}
		}
		splits = append(finer, n)
	}
	return splits
}
