package plan

import (
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/plan/cost"
)

// traffic is what one operand's route carries for all bricks, if each is one round.
type traffic struct {
	words float64 // that bricks use and their workers do not own
	// The words in buffers were copied there by an owner, or came by message from
	// within the node, or from beyond it.
	copied, near, far float64
	link              float64 // the most words that one node sends or receives
	isBuffered        bool    // whether there are any buffers
	isRelayed         bool

	pace     float64 // the ranks that share the work of moving
	readers  float64 // the mean teams that get one face
	messages float64 // of the busiest rank
}

// holdings is who has what of an operand.
type holdings struct {
	ofRank      map[int][]dist.Cell
	ownersOn    map[int][]int // by node
	wordsOnNode map[int]float64
	words       float64
}

// newHoldings returns those of each operand of a product.
func newHoldings(t *Task, topology machine.Topology) (all [dist.Names]holdings) {
	for name := range dist.Names {
		all[name] = holdingsOf(t.Operand(name), topology)
	}
	return all
}

func holdingsOf(o dist.Operand, topology machine.Topology) holdings {
	h := holdings{ofRank: map[int][]dist.Cell{}, ownersOn: map[int][]int{}, wordsOnNode: map[int]float64{}}
	for cell, owner := range o.Dist.All() {
		elements := o.Elements(cell)
		if elements == 0 {
			continue
		}
		node := topology.NodeOf[owner]
		if len(h.ofRank[owner]) == 0 {
			h.ownersOn[node] = append(h.ownersOn[node], owner)
		}
		h.ofRank[owner] = append(h.ofRank[owner], cell)
		h.wordsOnNode[node] += float64(elements)
		h.words += float64(elements)
	}
	return h
}

// heldWords returns how much of a face lies in some cells.
func (f *Faces) heldWords(face dense.MNK, cells []dist.Cell) (words float64) {
	for p := range f.heldPieces(HeldFace{Face: face, Cells: cells}, FirstStep) {
		words += float64(p.Rows.Size) * float64(p.Cols.Size)
	}
	return words
}

// wordsOnNode returns how much of a face of some size lies on a node.
func (r *Route) wordsOnNode(h holdings, here faceOnNode, size float64) float64 {
	if h.wordsOnNode[here.node] == h.words {
		return size
	}
	var words float64
	for _, owner := range h.ownersOn[here.node] {
		words += r.heldWords(here.face, h.ofRank[owner])
	}
	return min(size, words)
}

func (r *Route) traffic(h holdings) traffic {
	var t traffic
	wordsOf := map[faceOnNode]float64{} // that lie on that node
	received := map[int]float64{}       // by node
	var teams, pieces int
	for i, worker := range r.assignment.Ranks {
		brick := r.assignment.Grid.Position(i)
		rows, cols := r.Dims(brick, FirstStep)
		size := float64(rows) * float64(cols)
		if r.Name == dist.C {
			size *= float64(r.Operand.Dist.Copies())
		}
		own := r.heldWords(brick, h.ofRank[worker])
		t.words += size - own

		here := r.faceOnNode(brick, worker)
		onNode, isKnown := wordsOf[here]
		if isKnown && r.hasTeams() {
			continue // a team's buffer is filled once for all its members
		}
		if r.IsInPlace(here.face, Team{worker}) {
			continue
		}
		if !isKnown {
			onNode = r.wordsOnNode(h, here, size)
			wordsOf[here] = onNode
		}
		seen := own // what needs no message
		if r.Shares {
			seen = onNode
		}
		t.copied += seen
		t.near += onNode - seen
		t.far += size - onNode
		received[here.node] += size - onNode
		teams++
		pieces = max(pieces, r.countPieces(brick))
	}
	t.isBuffered = teams > 0
	r.spread(&t, h, received, teams, pieces)
	return t
}

// spread finds how the traffic falls on the busiest ranks and nodes, given what
// each node receives, the teams with buffers, and the most pieces in one.
func (r *Route) spread(t *traffic, h holdings, received map[int]float64, teams, pieces int) {
	workers := len(r.assignment.Ranks)
	owners := float64(len(h.ofRank))
	faces := workers / r.assignment.Grid.Of(r.Across)
	t.readers = max(1, float64(teams)/float64(faces))
	t.messages = min(float64(pieces), owners)
	t.pace = owners // in shared memory they do all the work
	if t.near+t.far == 0 {
		return
	}

	// A message needs a worker at its other end, so the fewer of the two set the pace.
	t.pace = min(owners, float64(workers))
	mostReceived := slices.Max(slices.Collect(maps.Values(received)))
	mostSent := t.far * slices.Max(slices.Collect(maps.Values(h.wordsOnNode))) / h.words
	if r.IsRelayed(dense.MNK{}, int(t.readers)) {
		// The owners serve one team of each line, and a team passes a panel on twice.
		t.isRelayed = true
		t.link = max(mostSent/t.readers, 2*mostReceived)
		t.pace *= t.readers / 3
		return
	}
	t.link = max(mostSent, mostReceived)
	t.messages *= max(1, float64(teams)/owners)
}

// messageTraffic returns the busiest worker's share of the messages.
func (t traffic) messageTraffic() cost.Traffic {
	return cost.Traffic{Near: t.near / t.pace, Far: t.far / t.pace, Link: t.link, Messages: t.messages}
}

// inShares returns the flow of A or B, if each panel draws on all owners. What an
// owner has packed serves a whole line. It arrives in place if it is whole columns.
func (r *Route) inShares(t traffic) cost.Flow {
	sent := t.near + t.far
	copied := t.copied + sent/t.readers
	switch {
	case r.Flips():
		copied *= 2 // transposing is slow
	case r.isMixed(r.rows):
		copied += sent
	}
	f := cost.Flow{Traffic: t.messageTraffic()}
	f.Copied = copied / t.pace
	return f
}

// inBlocks returns the flow of A or B, if each panel is a run of k. It is packed for
// each worker anew. A worker's own blocks come at other times than its neighbours',
// who wait for it, so they save no time.
func (r *Route) inBlocks(t traffic) cost.Flow {
	along := r.cols
	if r.rows.dim == dense.DimK {
		along = r.rows
	}
	sent := t.near + t.far
	f := cost.Flow{Traffic: t.messageTraffic(), Blocks: r.countCoords(along)}
	if sent > 0 {
		f.Traffic = f.Scaled((t.copied + sent) / sent)
	}
	f.Copied = (t.copied + sent) / t.pace
	if along != r.rows && r.isMixed(r.rows) {
		f.Copied *= 2
	}
	return f
}

// delivery returns the flow of C, which is read as well as written.
func (r *Route) delivery(t traffic) cost.Flow {
	sent := t.near + t.far
	f := cost.Flow{Traffic: t.messageTraffic(), Blocks: r.countCoords(r.cols)}
	f.Copied = 2 * (t.copied + sent) / t.pace
	if r.isMixed(r.rows) {
		f.Copied += sent / t.pace
	}
	return f
}
