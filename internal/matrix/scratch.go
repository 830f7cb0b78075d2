package matrix

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
)

// Scratch is a matrix in memory that is lent to it. Equations on it can be described
// and planned before it has any.
type Scratch struct {
	View
	Space machine.Space
	// Bytes is what this rank must lend it or, in the shared space, its node.
	Bytes int

	cells dist.Storage
}

// NewScratch is local.
func (r *Registry) NewScratch(kind dense.Kind, whole dist.Operand) *Scratch {
	cells := whole.Dist.Store(r.rank.Number, r.rank.Machine.Topology.NodeOf)
	return &Scratch{
		View:  View{Storage: r.newStorage(kind, whole), Operand: whole},
		Space: spaceOf(whole),
		Bytes: cells.Elements * kind.Size(),
		cells: cells,
	}
}

// PlaceAt lends the matrix its memory, which may hold anything.
func (s *Scratch) PlaceAt(start unsafe.Pointer) { s.Storage.place(s.cells, start) }
