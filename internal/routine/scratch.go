package routine

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// A use is what a scratch matrix is for. A program needs one matrix for each at a
// time, so all with the same use have the same memory.
type use uint8

const (
	input  use = iota // a copy of what is read
	output            // a result, on its way into the caller's matrix
	uses
)

// scratchMatrices lists those of a program.
type scratchMatrices [uses][]*matrix.Scratch

// newScratch returns a scratch matrix, which takes the place of the last one for its use.
func (p *Program) newScratch(u use, d *dist.Distribution, onDevice bool) matrix.View {
	whole := dist.Whole(d)
	whole.OnDevice = onDevice
	for _, s := range p.scratch[u] {
		if s.Operand.Key() == whole.Key() {
			return s.View
		}
	}
	s := p.composer.matrices.NewScratch(p.asked.Kind, whole)
	p.scratch[u] = append(p.scratch[u], s)
	return s.View
}

// hostBytes returns the most that the matrices take of a rank's memory. It is the
// same on all ranks.
func (all *scratchMatrices) hostBytes(topology machine.Topology) (total int64) {
	for _, matrices := range all {
		var most [machine.Spaces]int64
		for _, s := range matrices {
			most[s.Space] = max(most[s.Space], bytesPerRank(s, topology))
		}
		total += most[machine.Private] + most[machine.Shared]
	}
	return total
}

// bytesPerRank counts shared memory evenly against the ranks of its node.
func bytesPerRank(s *matrix.Scratch, topology machine.Topology) (most int64) {
	byRank := map[int]int64{}
	s.Operand.AddHostBytes(byRank, s.Storage.Kind)
	byNode, ranksOn := map[int]int64{}, map[int]int64{}
	for rank, node := range topology.NodeOf {
		byNode[node] += byRank[rank]
		ranksOn[node]++
	}
	for rank, bytes := range byRank {
		if s.Space == machine.Shared {
			node := topology.NodeOf[rank]
			bytes = byNode[node] / ranksOn[node]
		}
		most = max(most, bytes)
	}
	return most
}

// An arena is the memory of the scratch matrices: one allocation in each space.
type arena struct {
	rank      *resource.Rank
	allocator *resource.Allocator
	memory    [machine.Spaces]resource.Allocation
	// allowed is the most host memory per rank that has been found to be free for it.
	allowed int64
}

// allowance returns the host memory per rank that scratch matrices may take, if there
// is no cap. It is collective if they want much more than before.
func (a *arena) allowance(wanted int64) (int64, error) {
	const worthMeasuring = 16 << 20
	const share = 4 // the rest is for the steps' buffers
	if wanted <= a.allowed {
		return a.allowed, nil
	}
	room := a.rank.Machine.Room
	var err error
	if wanted >= worthMeasuring {
		room, err = a.rank.MeasureRoom(a.allowed)
	}
	if wanted <= room.Fair/share {
		a.allowed = wanted
	}
	return a.allowed, err
}

// lend gives a program's scratch matrices their memory. It is collective.
func (a *arena) lend(all scratchMatrices) error {
	const alignment = 256
	var starts [uses]machine.Sizes
	var ends machine.Sizes
	for u, matrices := range all {
		starts[u] = ends
		for _, s := range matrices {
			ends[s.Space] = max(ends[s.Space], starts[u][s.Space]+dense.Ceil(s.Bytes, alignment)*alignment)
		}
	}
	if err := a.grow(ends); err != nil {
		return err
	}
	for u, matrices := range all {
		for _, s := range matrices {
			var start unsafe.Pointer
			if s.Bytes > 0 {
				start = unsafe.Add(a.memory[s.Space].Ptr, starts[u][s.Space])
			}
			s.PlaceAt(start)
		}
	}
	return nil
}

// grow replaces a space on all ranks if it is too small on any, since allocating is collective.
func (a *arena) grow(need machine.Sizes) error {
	conn := a.rank.Conn
	var grows [machine.Spaces]bool
	for space, allocation := range a.memory {
		grows[space] = need[space] > allocation.Size
	}
	err := conn.Agree(wire.Ballot{Activity: resource.AllocateActivity},
		wire.Any(&grows[machine.Private]), wire.Any(&grows[machine.Shared]), wire.Any(&grows[machine.Device]),
	)
	for space := range machine.Spaces {
		if err != nil || !grows[space] {
			continue
		}
		size := max(need[space], a.memory[space].Size)
		err = conn.Check(resource.AllocateActivity, a.allocator.Free(&a.memory[space]))
		if err == nil {
			a.memory[space], err = a.allocator.Allocate(space, size, func() []mem.Span { return a.evenShare(size) })
		}
	}
	return err
}

// evenShare spreads the pages of a shared allocation over the ranks of the node.
func (a *arena) evenShare(size int) []mem.Span {
	neighbours := a.rank.Neighbours()
	place := slices.Index(neighbours, a.rank.Number)
	start := dist.EvenSplit(size, len(neighbours), place)
	return []mem.Span{{Offset: start, Size: dist.EvenSplit(size, len(neighbours), place+1) - start}}
}

// pin makes the host memory fast for this rank's open GPU.
func (a *arena) pin() {
	a.allocator.Pin(&a.memory[machine.Private])
	a.allocator.Pin(&a.memory[machine.Shared])
}

func (a *arena) free() (err error) {
	a.allowed = 0
	for space := range a.memory {
		err = errors.Join(err, a.allocator.Free(&a.memory[space]))
	}
	return err
}
