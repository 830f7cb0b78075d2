package plan

import (
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
)

// A Route is how one operand of a product gets between its owners and the workers:
// in place, through buffers, or relayed from buffer to buffer.
type Route struct {
	Faces
	Name dist.Name
	// Across is the dimension that the operand lacks. The bricks of a line along
	// it use the same face.
	Across dense.Dim
	// Shares is set if the operand's buffers are shared on the node.
	Shares bool

	assignment *Assignment
	topology   machine.Topology
	rotates    bool // whether the workers of a line take the panels in different orders
}

// Routes works out the route of each operand of a product. They are large, so a
// plan does not keep them.
func (p *Plan) Routes() [dist.Names]*Route {
	routes := newRoutes(&p.Task, &p.Assignment, p.Topology, newPartitions(&p.Task, &p.Assignment, p.Walk))
	for _, route := range routes {
		route.rotates = p.WholeBlocks
	}
	return routes
}

func newRoutes(t *Task, a *Assignment, topology machine.Topology, all partitions) (routes [dist.Names]*Route) {
	for name := range dist.Names {
		o := t.Operand(name)
		s := shapes[name]
		routes[name] = &Route{
			Faces:      newFaces(o, s, all),
			Name:       name,
			Across:     dense.ThirdDim(s.rows.dim, s.cols.dim),
			Shares:     topology.Sharing && !o.OnDevice,
			assignment: a,
			topology:   topology,
		}
	}
	return routes
}

// A Team is the workers that read a face from one buffer: those of a line that
// share memory. C's teams have one member, as each brick has its own partial sum.
type Team []int

// Leader returns the first member, by which a team is known.
func (t Team) Leader() int { return t[0] }

// Receiver returns the member that takes the messages of a distant owner.
func (t Team) Receiver(owner int) int { return t[uint64(digest.Hash(0).Int(owner))%uint64(len(t))] }

// Line is the teams that use one face, in order.
type Line []Team

// Find returns the place of the team with a given leader.
func (l Line) Find(leader int) int {
	return slices.IndexFunc(l, func(t Team) bool { return t.Leader() == leader })
}

// hasTeams reports whether workers may have a buffer in common.
func (r *Route) hasTeams() bool { return r.Shares && r.Name != dist.C }

// hasLoneWorkers reports whether every team is one worker. Only then may the workers
// of a line take the panels in different orders.
func (r *Route) hasLoneWorkers() bool {
	if !r.hasTeams() {
		return true
	}
	isTaken := map[faceOnNode]bool{}
	for i, worker := range r.assignment.Ranks {
		here := r.faceOnNode(r.assignment.Grid.Position(i), worker)
		if isTaken[here] {
			return false
		}
		isTaken[here] = true
	}
	return true
}

// A faceOnNode names the workers that would be one team.
type faceOnNode struct {
	face dense.MNK
	node int
}

func (r *Route) faceOnNode(brick dense.MNK, worker int) faceOnNode {
	return faceOnNode{face: brick.With(r.Across, 0), node: r.topology.NodeOf[worker]}
}

// Line returns the teams that use a face.
func (r *Route) Line(face dense.MNK) (line Line) {
	workers := make([]int, r.assignment.Grid.Of(r.Across))
	for place := range workers {
		workers[place] = r.assignment.RankOf(face.With(r.Across, place))
	}
	if !r.hasTeams() {
		line = make(Line, len(workers))
		for place := range line {
			line[place] = workers[place : place+1 : place+1]
		}
		return line
	}

	teamOn := map[int]int{} // by node
	for _, worker := range workers {
		node := r.topology.NodeOf[worker]
		team, exists := teamOn[node]
		if exists {
			line[team] = append(line[team], worker)
			continue
		}
		teamOn[node] = len(line)
		line = append(line, Team{worker})
	}
	return line
}

// Near reports whether two ranks see each other's buffers.
func (r *Route) Near(a, b int) bool { return a == b || r.Shares && r.topology.SameNode(a, b) }

// Source returns the owner that gives a team a cell.
func (r *Route) Source(cell dist.Cell, team Team) int {
	return r.Operand.Dist.NearestOwner(cell, team.Leader(), r.topology.NodeOf)
}

// IsInPlace reports whether each panel or tile of a face is one strided array
// that the whole team can see, and that BLAS can use as it is.
func (r *Route) IsInPlace(face dense.MNK, team Team) bool {
	d := r.Operand.Dist
	if r.Operand.Op == dense.Conj {
		return false // BLAS cannot conjugate without transposing
	}
	if r.Name == dist.C && (r.assignment.Grid.K > 1 || d.Copies() > 1) {
		return false // it is a partial sum, or has several places to go
	}
	rows, rowsFit := r.consecutiveCoords(r.rows, face)
	if !rowsFit {
		return false
	}
	cols, colsFit := r.consecutiveCoords(r.cols, face)
	if !colsFit {
		return false
	}
	first := dist.Cell{Row: rows[0], Col: cols[0]}
	isOneCell := len(rows)*len(cols) == 1
	if isOneCell && len(team) == 1 && r.Source(first, team) == team.Leader() {
		return true
	}

	// Otherwise all its cells must lie in one shared array on the team's node.
	if !d.IsShared || !r.Shares || !r.Near(d.Owner(first, 0), team.Leader()) {
		return false
	}
	for _, row := range rows {
		for _, col := range cols {
			if d.ArrayOf(dist.Cell{Row: row, Col: col}) != d.ArrayOf(first) {
				return false
			}
		}
	}
	return true
}

// IsAtHome reports whether a worker that is a team by itself can multiply one of its
// panels where it lies, though it cannot so multiply them all.
func (r *Route) IsAtHome(brick, step dense.MNK) bool {
	if !r.rotates || r.Name == dist.C || r.Operand.Op == dense.Conj {
		return false
	}
	rows, cols := r.indices(brick, step)
	if len(rows.Subsets[r.rows.side]) != 1 || len(cols.Subsets[r.cols.side]) != 1 {
		return false
	}
	worker := r.assignment.RankOf(brick)
	isOwn := r.Source(r.FirstPiece(brick, step).Cell, Team{worker}) == worker
	return isOwn && rows.IsConsecutive(r.rows.side) && cols.IsConsecutive(r.cols.side)
}

// consecutiveCoords returns a face's coordinates along an edge, in order, unless
// the indices of some round have gaps.
func (r *Route) consecutiveCoords(e edge, face dense.MNK) (coords []int, ok bool) {
	sets := r.sets(e, face)
	for step := range sets {
		if !sets[step].IsConsecutive(e.side) {
			return nil, false
		}
		for _, subset := range sets[step].Subsets[e.side] {
			coords = append(coords, subset.Coord)
		}
	}
	slices.Sort(coords)
	return slices.Compact(coords), true
}

// IsRelayed reports whether a face has so few owners that they could not serve a
// line of teams themselves. They then serve only the first team, and each team
// passes every whole panel on to two more.
func (r *Route) IsRelayed(face dense.MNK, teams int) bool {
	owners := r.countPieces(face) * r.Operand.Dist.Copies()
	return r.Name != dist.C && !r.Operand.OnDevice && !r.rotates && teams > 3*owners
}

// Flips reports whether panels are kept transposed in their buffers. That pays if
// every piece is some whole rows: transposed, it has no gaps, and is received
// where it belongs.
func (r *Route) Flips() bool {
	byMessage := r.Name != dist.C && !r.Shares && !r.Operand.OnDevice && r.assignment.Grid.Of(r.Across) > 1
	return byMessage && r.isMixed(r.rows) && !r.isMixed(r.cols)
}
