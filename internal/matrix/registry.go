package matrix

import (
	"errors"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/plan"
)

// Registry makes the matrices of one context, and frees those that it has allocated.
type Registry struct {
	// LastID is the highest number that an ID may have.
	LastID int64

	rank       *resource.Rank
	backends   *resource.Backends
	allocator  *resource.Allocator
	translator *translator
	allocated  map[*Storage]bool
	isClosed   bool
}

// NewRegistry returns a registry with no matrices.
func NewRegistry(rank *resource.Rank, backends *resource.Backends, allocator *resource.Allocator) *Registry {
	return &Registry{
		rank:       rank,
		backends:   backends,
		allocator:  allocator,
		translator: newTranslator(rank.Number, rank.Machine.Ranks()),
		allocated:  map[*Storage]bool{},
	}
}

// Trim forgets the layouts that Wrap has translated.
func (r *Registry) Trim() { r.translator.forget() }

// Allocate returns a matrix of zeros. It is collective.
func (r *Registry) Allocate(kind dense.Kind, whole dist.Operand) (View, error) {
	return r.allocate(kind, whole, []int{r.rank.Number})
}

// AllocateNative returns all three matrices of a native layout, or none. It is collective.
func (r *Registry) AllocateNative(kind dense.Kind, native plan.Native) (views [dist.Names]View, err error) {
	served := []int{r.rank.Number}
	if native.OnGPU() {
		served = r.rank.Machine.GPUs.Served[r.rank.Number]
	}
	for name := range dist.Names {
		views[name], err = r.allocate(kind, native.Operand(name), served)
		if err == nil {
			continue
		}
		for _, earlier := range views[:name] {
			err = errors.Join(err, r.Free(earlier.Storage))
		}
		return views, err
	}
	return views, nil
}

// allocate places a shared matrix's pages near the rank that will multiply them:
// this one, for what the served ranks own.
func (r *Registry) allocate(kind dense.Kind, whole dist.Operand, served []int) (View, error) {
	d := whole.Dist
	conn := r.rank.Conn
	var noRoom error
	if !whole.OnDevice {
		noRoom = r.checkRoom(kind, d)
	}
	if err := conn.Check(resource.AllocateActivity, noRoom); err != nil {
		return View{}, err
	}

	r.LastID++
	cells := d.Store(r.rank.Number, r.rank.Machine.Topology.NodeOf)
	reads := func() (spans []mem.Span) {
		for _, array := range cells.ArraysOf(served) {
			spans = append(spans, mem.Span{Offset: array.Start * kind.Size(), Size: array.Len * kind.Size()})
		}
		return spans
	}
	memory, err := r.allocator.Allocate(spaceOf(whole), cells.Elements*kind.Size(), reads)
	if err != nil {
		return View{}, err
	}
	s := r.newStorage(kind, whole)
	s.ID = ID{Number: r.LastID}
	s.Memory = memory
	s.served = served
	s.place(cells, memory.Ptr)
	r.allocated[s] = true
	if whole.OnDevice {
		if err := conn.Check(resource.AllocateActivity, r.clearOnGPU(s)); err != nil {
			return View{}, errors.Join(err, r.Free(s))
		}
	}
	return View{Storage: s, Operand: whole}, nil
}

// newStorage returns a matrix of the library's own, which has no arrays yet.
func (r *Registry) newStorage(kind dense.Kind, whole dist.Operand) *Storage {
	return &Storage{
		Kind:     kind,
		Order:    ColumnMajor,
		OnDevice: whole.OnDevice,
		registry: r,
		stored:   whole.Dist,
		own:      whole.Dist.OwnedBy(r.rank.Number),
	}
}

// spaceOf returns where the library keeps a matrix.
func spaceOf(whole dist.Operand) machine.Space {
	switch {
	case whole.OnDevice:
		return machine.Device
	case whole.Dist.IsShared:
		return machine.Shared
	}
	return machine.Private
}

func (r *Registry) clearOnGPU(s *Storage) (err error) {
	for _, cell := range s.byAddress {
		array := s.array(cell)
		err = errors.Join(err, r.backends.CopyOnGPU(array, array, 0))
	}
	return err
}

// Owns reports whether a matrix's memory is the library's, and has not been freed.
func (r *Registry) Owns(s *Storage) bool { return r.allocated[s] }

// Free releases the memory of a matrix that the registry owns.
func (r *Registry) Free(s *Storage) error {
	delete(r.allocated, s)
	s.isClosed = true
	s.Cells = nil
	return r.allocator.Free(&s.Memory)
}

// Close frees all matrices, and puts the wrapped ones out of use too.
func (r *Registry) Close() (err error) {
	r.isClosed = true
	r.Trim()
	for s := range r.allocated {
		err = errors.Join(err, r.Free(s))
	}
	return err
}
