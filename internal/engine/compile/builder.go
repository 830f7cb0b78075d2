package compile

import (
	"maps"
	"slices"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/digest"
	"github.com/gocosma/gocosma/internal/engine/schedule"
	"github.com/gocosma/gocosma/internal/plan"
	"github.com/gocosma/gocosma/internal/plan/partition"
)

// A builder is a schedule in the making. It enters each subset and each list of
// pieces once, however many rounds use it.
type builder struct {
	*schedule.Schedule
	subsetOf map[*partition.Subset]int32
	listOf   map[digest.Hash]schedule.List
	// room is the bytes that the schedule may take, less those that it is sure to.
	room int64
}

func newBuilder(t *plan.Task, room int64) *builder {
	return &builder{
		Schedule: &schedule.Schedule{Kind: t.Kind, Transposed: t.Transposed},
		subsetOf: map[*partition.Subset]int32{},
		listOf:   map[digest.Hash]schedule.List{},
		room:     room,
	}
}

// isFull reports whether the schedule has outgrown its room, and is to be given up.
func (b *builder) isFull() bool { return b.room < 0 }

// account takes the instructions of a complete exchange from the room.
func (b *builder) account(e *exchange) {
	copies := len(e.packs) + len(e.unpacks)
	messages := len(e.messages) + len(e.readers) + len(e.writers) // each of those has a token
	b.room -= int64(copies)*schedule.CopyBytes + int64(messages)*schedule.MessageBytes
}

func (b *builder) subset(s *partition.Subset) int32 {
	place, isKnown := b.subsetOf[s]
	if !isKnown {
		place = int32(len(b.Subsets))
		b.subsetOf[s] = place
		b.Subsets = append(b.Subsets, *s)
		b.room -= schedule.SubsetBytes(s)
	}
	return place
}

// piece returns a piece as the schedule names it.
func (b *builder) piece(p plan.Piece) schedule.Piece {
	return schedule.Piece{Rows: b.subset(p.Rows), Cols: b.subset(p.Cols)}
}

// list returns the list of some pieces, of which there is at least one.
func (b *builder) list(pieces []schedule.Piece) schedule.List {
	var key digest.Hash
	for _, p := range pieces {
		key = key.Int(int(p.Rows)).Int(int(p.Cols))
	}
	list, isKnown := b.listOf[key]
	if isKnown && slices.Equal(b.Lists[list], pieces) {
		return list
	}
	list = schedule.List(len(b.Lists))
	b.listOf[key] = list
	b.Lists = append(b.Lists, slices.Clone(pieces))
	b.room -= schedule.ListBytes(b.Lists[list])
	return list
}

// listAll is list for pieces as the plan has them.
func (b *builder) listAll(pieces []plan.Piece) schedule.List {
	named := make([]schedule.Piece, len(pieces))
	for i, p := range pieces {
		named[i] = b.piece(p)
	}
	return b.list(named)
}

// A bundle is some pieces, and where they lie.
type bundle struct {
	pieces schedule.List
	at     schedule.Place
}

// copyTo returns the instruction that writes op applied to the bundle into another place.
func (b bundle) copyTo(to schedule.Place, op dense.Op, scaling schedule.Scaling) *schedule.Copy {
	return &schedule.Copy{To: to, From: b.at, Pieces: b.pieces, Op: op, Scaling: scaling}
}

// byPeer collects the pieces that go to each peer, or come from it.
type byPeer map[int][]schedule.Piece

func (b byPeer) add(peer int, p schedule.Piece) { b[peer] = append(b[peer], p) }

func (b byPeer) peers() []int { return slices.Sorted(maps.Keys(b)) }
