package wire

import "slices"

// Collectives run up and down a tree. Within a node it is wide, so that a node of
// 16 ranks has one level, and ranks that outnumber their cores seldom need one.
// Between nodes it is narrower, since every message there costs more.
const (
	nodeFanIn    = 16
	networkFanIn = 8
	mostChildren = nodeFanIn + networkFanIn
)

// tree is one rank's place in a tree of ranks.
type tree struct {
	parent   int // of any but the root
	children []int
	depth    int // 0 for the root
	levels   int // no rank is deeper
}

func (t *tree) isRoot() bool { return t.depth == 0 }

// newTree returns the place of one of the numbers below size. The first number is
// the root, and the rest are cut into equal runs, each a subtree of the same form.
// So 0 to 6, with a fan-in of 2, make 0(1(2 3) 4(5 6)).
func newTree(own, size, fanIn int) tree {
	t := tree{levels: levelsOf(size, fanIn)}
	root := 0
	for {
		rest := size - 1
		runs := min(fanIn, rest)
		start := func(run int) int { return root + 1 + rest*run/runs }
		if root == own {
			for run := range runs {
				t.children = append(t.children, start(run))
			}
			return t
		}
		run := 0
		for start(run+1) <= own {
			run++
		}
		t.parent = root
		t.depth++
		size = start(run+1) - start(run)
		root = start(run)
	}
}

// levelsOf returns the greatest depth in a tree of the given size.
func levelsOf(size, fanIn int) (levels int) {
	for size > 1 {
		size = (size - 1 + fanIn - 1) / fanIn
		levels++
	}
	return levels
}

// treeAmong returns a rank's place in the tree of some ranks, which are in order.
func treeAmong(ranks []int, own, fanIn int) tree {
	position, _ := slices.BinarySearch(ranks, own)
	t := newTree(position, len(ranks), fanIn)
	t.parent = ranks[t.parent]
	for i, child := range t.children {
		t.children[i] = ranks[child]
	}
	return t
}

// FollowNodes makes the collectives run within each node, and between nodes only
// among their first ranks. Nodes are numbered from 0, in the order of those ranks.
// All ranks call it between the same two collectives.
func (c *Conn) FollowNodes(nodeOf []int) {
	var leaders, sizes, neighbours []int
	for rank, node := range nodeOf {
		if node == len(leaders) {
			leaders = append(leaders, rank)
			sizes = append(sizes, 0)
		}
		sizes[node]++
		if node == nodeOf[c.Rank()] {
			neighbours = append(neighbours, rank)
		}
	}
	within := treeAmong(neighbours, c.Rank(), nodeFanIn)
	between := treeAmong(leaders, neighbours[0], networkFanIn)
	c.tree = within
	c.tree.depth += between.depth
	c.tree.levels = between.levels + levelsOf(slices.Max(sizes), nodeFanIn)
	if within.isRoot() {
		c.tree.parent = between.parent
		c.tree.children = append(between.children, within.children...) // the longest ways first
	}
}

// A rank may be waiting for one that is itself waiting. So that the rank which knows
// who is late speaks first, a wait is the more patient the later it comes in a
// collective. Each has a slack, by which the time-out and the patience are multiplied.

// slackUp is the slack of a wait for children: 1 at the bottom, and below 1.5.
func (t *tree) slackUp() float64 { return 1 + t.shareOfLevels(t.levels-1-t.depth)/2 }

// slackDown is the slack of a wait for the parent: 1.5 at the top, and below 2.
func (t *tree) slackDown() float64 { return 1.5 + t.shareOfLevels(t.depth-1)/2 }

func (t *tree) shareOfLevels(levels int) float64 {
	return float64(max(0, levels)) / float64(max(1, t.levels))
}
