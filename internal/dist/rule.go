package dist

import (
	"slices"

	"github.com/gocosma/gocosma/internal/digest"
)

// A rule deals the indices of an axis to its coordinates. One that can make many
// small blocks must also be counted in PlanningBytes, in package partition.
type rule interface {
	// locate finds index i.
	locate(i int) Place
	// below returns how many of a coordinate's indices are less than i.
	below(coord, i int) int
	// key digests the rule.
	key() digest.Hash
}

// Place is where an index of an axis is stored.
type Place struct {
	Coord int
	// Local starts at the index's number within its coordinate, and goes on to
	// the end of its block.
	Local Span
}

// contiguous gives coordinate c the indices from splits[c] up to splits[c+1].
type contiguous struct{ splits []int }

func (r contiguous) locate(i int) Place {
	next, _ := slices.BinarySearch(r.splits, i+1)
	coord := next - 1
	return Place{Coord: coord, Local: Span{Start: i - r.splits[coord], Len: r.splits[next] - i}}
}

func (r contiguous) below(coord, i int) int {
	return max(0, min(i, r.splits[coord+1])-r.splits[coord])
}

func (r contiguous) key() digest.Hash { return digest.Hash(0).Text("contiguous").Ints(r.splits...) }

// Cycle deals blocks round the coordinates: First indices to Source, and Block
// to each next one.
type Cycle struct{ Len, Coords, First, Block, Source int }

func (r Cycle) locate(i int) Place {
	if r.Coords == 1 {
		return Place{Local: Span{Start: i, Len: r.Len - i}}
	}
	if i < r.First {
		return Place{Coord: r.Source, Local: Span{Start: i, Len: r.First - i}}
	}
	block := (i-r.First)/r.Block + 1
	within := (i - r.First) % r.Block
	coord := (r.Source + block) % r.Coords
	local := block/r.Coords*r.Block + within
	if coord == r.Source {
		local += r.First - r.Block // its first block has another size
	}
	return Place{Coord: coord, Local: Span{Start: local, Len: r.Block - within}}
}

func (r Cycle) below(coord, i int) int {
	turn := (coord - r.Source + r.Coords) % r.Coords // 0 for the source, 1 for the next
	if i <= r.First {
		if turn == 0 {
			return i
		}
		return 0
	}
	// Count as if the first block were a full one, and take the padding off again.
	padding := r.Block - r.First
	blocks := (i + padding) / r.Block
	count := blocks / r.Coords * r.Block
	switch lastTurn := blocks % r.Coords; {
	case turn < lastTurn:
		count += r.Block
	case turn == lastTurn:
		count += (i + padding) % r.Block
	}
	if turn == 0 {
		count -= padding
	}
	return count
}

func (r Cycle) key() digest.Hash {
	return digest.Hash(0).Text("cyclic").Ints(r.Len, r.Coords, r.First, r.Block, r.Source)
}
