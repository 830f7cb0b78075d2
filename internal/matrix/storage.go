package matrix

import (
	"cmp"
	"errors"
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine/resource"
)

// Storage is what all the views of a matrix share.
type Storage struct {
	ID       ID
	Kind     dense.Kind
	Order    Order
	OnDevice bool
	// Cells holds the arrays that this rank can see, by their Index as stored.
	Cells map[int]dense.View
	// Memory is empty if the arrays are the caller's.
	Memory resource.Allocation
	// These are set once no two cells are known to overlap: of this rank, and of any.
	DistinctOnRank, DistinctOnAll bool

	registry *Registry
	// stored is the layout's distribution or, for row-major arrays, its transpose.
	stored    *dist.Distribution
	own       []dist.Cell // as stored; other matrices may have the same slice
	byAddress []dist.Cell // those of own that have elements
	served    []int       // the ranks whose shared pages lie near this one
	isClosed  bool
}

// An ID tells apart matrices of one layout, and is the same on all ranks. The
// library's own matrices get one when they are allocated, and wrapped ones in the
// first call that uses them.
type ID struct {
	Number    int64 // from 1; 0 for a wrapped matrix that no call has used
	IsWrapped bool
}

// Order is how the arrays of a matrix are stored. A rank that has no element
// learns it from the others.
type Order uint8

// The orders.
const (
	UnknownOrder Order = iota
	ColumnMajor
	RowMajor
)

// ErrMixedOrder is the fault of a matrix whose arrays differ in their order.
var ErrMixedOrder = errors.New("some of its arrays are row-major and some column-major")

// SetOrder sets the order, once it is known.
func (s *Storage) SetOrder(order Order) {
	if s.Order == UnknownOrder && order == RowMajor {
		transposed := s.registry.translator.transpose(s.stored)
		s.stored = transposed.dist
		s.own = transposed.own
	}
	s.Order = order
}

// BelongsTo reports whether a registry made the matrix.
func (s *Storage) BelongsTo(r *Registry) bool { return s.registry == r }

// Arrays returns how many of this rank's cells have elements.
func (s *Storage) Arrays() int { return len(s.byAddress) }

// array returns a cell, as stored.
func (s *Storage) array(c dist.Cell) dense.View { return s.Cells[s.stored.Index(c)] }

// start returns the address of a cell's first byte, and end the address past its last.
func (s *Storage) start(c dist.Cell) uintptr { return uintptr(s.array(c).Ptr) }
func (s *Storage) end(c dist.Cell) uintptr {
	return s.start(c) + uintptr(s.array(c).Span()*s.Kind.Size())
}

// place gives a matrix of the library's its arrays.
func (s *Storage) place(cells dist.Storage, start unsafe.Pointer) {
	s.Cells = cells.Views(dense.View{Ptr: start, Kind: s.Kind, OnDevice: s.OnDevice})
	s.sortByAddress()
}

func (s *Storage) sortByAddress() {
	s.byAddress = slices.DeleteFunc(slices.Clone(s.own), func(c dist.Cell) bool { return s.array(c).Empty() })
	slices.SortFunc(s.byAddress, func(a, b dist.Cell) int { return cmp.Compare(s.start(a), s.start(b)) })
}

// Data is what a call has besides its shape: its scalars and its matrices.
type Data struct {
	Alpha, Beta complex128
	// Matrices has nil for the B that a redistribution lacks.
	Matrices [dist.Names]*Storage
}
