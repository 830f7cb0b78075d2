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
func (o nativeOwners) layOut(name dist.Name, size dense.MNK, d *division) *dist.Distribution {
	a := &d.assignment
	if d.Walk.WholeBlocks && name != dist.C {
		return layOutBlocks(name, size, a, d.Walk.Steps.K)
	}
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

// layOutBlocks returns the native distribution of A or B for a walk in whole blocks.
// The bricks that use a face own equal runs of its panels, and each owns the run
// that it starts with. So the first round needs no message.
func layOutBlocks(name dist.Name, size dense.MNK, a *Assignment, panels int) *dist.Distribution {
	// toStored turns (face, block) into (row, column).
	toStored, other, across := dense.NoTrans, dense.DimM, dense.DimN
	if name == dist.B {
		toStored, other, across = dense.Trans, dense.DimN, dense.DimM
	}
	line := a.Grid.Of(across)
	var splits []int
	parts := nestedSplits(size.K, a.Grid.K)
	for part, from := range parts[:a.Grid.K] {
		length := parts[part+1] - from
		for block := range line {
			start := dist.EvenSplit(length, line, block)
			if panels%line == 0 {
				start = dist.EvenSplit(length, panels, block*panels/line)
			}
			splits = append(splits, from+start)
		}
	}
	faces := dist.Contiguous(nestedSplits(size.Of(other), a.Grid.Of(other)))
	rows, cols := dense.Orient(toStored, faces, dist.Contiguous(append(splits, size.K)))

	owners := make([]int, len(a.Ranks))
	for i, worker := range a.Ranks {
		brick := a.Grid.Position(i)
		face := brick.Of(other)
		block := (brick.Of(across) + face*line/faces.Coords) % line // as in Plan.StepOf
		row, col := dense.Orient(toStored, face, brick.K*line+block)
		owners[row*cols.Coords+col] = worker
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
