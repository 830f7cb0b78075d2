package plan

import (
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan/cost"
	"github.com/gocosma/gocosma/internal/plan/partition"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// An estimate is what an assignment costs, given where the operands lie.
type estimate struct {
	brick tiling.Brick // the largest
	// words counts, for each operand, the elements that bricks use and their
	// workers do not own, in one pass over each brick.
	words [dist.Names]float64
	time  float64
}

// newEstimate takes time in proportion to the ranks and to the blocks along each
// dimension. Speed is a worker's, relative to one core.
func newEstimate(t *Task, a *Assignment, topology machine.Topology, speed float64) estimate {
	partitions := newPartitions(t, a, dense.Unsplit)
	var largest dense.MNK
	var mixed [dense.Dims]bool // whether some brick's indices have several owners
	for d := range dense.Dims {
		for _, sets := range partitions[d].Sets {
			whole := &sets[0]
			largest = largest.With(d, max(largest.Of(d), whole.Size))
			if len(whole.Subsets[partition.First])*len(whole.Subsets[partition.Second]) > 1 {
				mixed[d] = true
			}
		}
	}
	m, n, k := float64(largest.M), float64(largest.N), float64(largest.K)
	e := estimate{time: m*n*k/speed + cost.PackedWord*k*(m+n)/math.Sqrt(speed)}
	var moves [dist.Names]bool
	for name, route := range newRoutes(t, a, topology, partitions) {
		traffic := route.traffic()
		e.words[name] = traffic.words
		e.time += route.time(traffic)
		moves[name] = traffic.isBuffered
	}
	// If one input moves, k is cut into panels. Where k is mixed, those of the
	// other input then have gaps, and are copied too.
	e.brick = tiling.Brick{
		Size:        largest,
		ElementSize: t.Kind.Size(),
		MovesA:      moves[dist.A] || mixed[dense.DimK] && moves[dist.B],
		MovesB:      moves[dist.B] || mixed[dense.DimK] && moves[dist.A],
		MovesC:      moves[dist.C],
		MixedM:      mixed[dense.DimM],
		MixedN:      mixed[dense.DimN],
	}
	return e
}

// traffic is what one operand's route carries, if each brick is one round.
type traffic struct {
	words      float64 // that bricks use and their workers do not own
	copied     float64 // words that go through buffers
	isBuffered bool    // whether any do
	pieces     int     // the most that make up a buffered face
	owners     int     // the ranks that hold some of the operand
	nodes      int     // that have an owner or a worker
}

func (r *Route) traffic() (t traffic) {
	cellsOf := map[int][]dist.Cell{}
	nodes := map[int]bool{}
	for cell, owner := range r.Operand.Dist.All() {
		if r.Operand.Elements(cell) > 0 {
			cellsOf[owner] = append(cellsOf[owner], cell)
			nodes[r.topology.NodeOf[owner]] = true
		}
	}
	type faceOnNode struct {
		face dense.MNK
		node int
	}
	isOnNode := map[faceOnNode]bool{} // a team's buffer is filled once for all its members
	for i, worker := range r.assignment.Ranks {
		brick := r.assignment.Grid.Position(i)
		rows, cols := r.Dims(brick, FirstStep)
		size := float64(rows) * float64(cols)
		if r.Name == dist.C {
			size *= float64(r.Operand.Dist.Copies())
		}
		var own float64
		for _, p := range r.HeldPieces(HeldFace{Face: brick, Cells: cellsOf[worker]}, FirstStep) {
			own += float64(p.Rows.Size) * float64(p.Cols.Size)
		}
		t.words += size - own

		here := faceOnNode{face: brick.With(r.Across, 0), node: r.topology.NodeOf[worker]}
		nodes[here.node] = true
		if isOnNode[here] || r.IsInPlace(here.face, Team{worker}) {
			continue
		}
		isOnNode[here] = r.hasTeams()
		t.isBuffered = true
		t.copied += size
		t.pieces = max(t.pieces, r.countPieces(brick))
	}
	t.owners = len(cellsOf)
	t.nodes = len(nodes)
	return t
}

// time estimates how long the traffic takes.
func (r *Route) time(t traffic) float64 {
	work := cost.CopiedWord * t.copied
	if t.nodes > 1 {
		work += cost.NetworkWord * min(t.words, t.copied)
	} else if !r.Shares {
		work += cost.CopiedWord * t.words
	}
	if r.Name == dist.C {
		work *= 2 // it is read as well as written
	}
	// In shared memory the owners do all of that work. A message needs a worker at
	// its other end, so the fewer of the two set the pace.
	ranks := t.owners
	if !r.Shares || t.nodes > 1 {
		ranks = min(ranks, len(r.assignment.Ranks))
	}
	time := work / float64(ranks)
	line := r.assignment.Grid.Of(r.Across)
	if t.nodes > 1 && r.IsRelayed(dense.MNK{}, line) {
		time *= 3 / float64(line) // a relay receives once and sends twice
	}
	return time + cost.Latency*float64(min(t.pieces, t.owners))
}
