package pipeline_test

import (
	"errors"
	"testing"
	"unsafe"

	"github.com/gocosma/gocosma/internal/backend/pipeline"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

var allPlaces = []place{pinned, pageable, onDevice}

// A shelf is memory in one place, which holds a copy of one host array at a time.
type shelf struct {
	dev    device.Device
	where  place
	memory dense.View
}

func newShelf(t testing.TB, dev device.Device, where place, bytes int) shelf {
	words := dense.Ceil(bytes, 8)
	return shelf{dev: dev, where: where, memory: copyTo[float64](t, dev, where, dense.ViewOf(make([]float64, words), words, 1, words))}
}

// twin returns the view on the shelf that is laid out like v.
func (s shelf) twin(v dense.View) dense.View {
	if gapless(v).Bytes() > s.memory.Bytes() {
		panic("the shelf is too small")
	}
	v.Ptr = s.memory.Ptr
	v.OnDevice = s.memory.OnDevice
	return v
}

// put copies v and its gaps to the shelf, and take copies them back.
func (s shelf) put(v dense.View) error  { return s.move(gapless(s.twin(v)), gapless(v)) }
func (s shelf) take(v dense.View) error { return s.move(gapless(v), gapless(s.twin(v))) }

func (s shelf) move(dst, src dense.View) error {
	if s.where == onDevice {
		return errors.Join(s.dev.Copy(device.Copies, dst, src), s.dev.Sync(device.Copies))
	}
	copy(unsafe.Slice((*byte)(dst.Ptr), dst.Bytes()), unsafe.Slice((*byte)(src.Ptr), src.Bytes()))
	return nil
}

// placing is a back end that moves the operands of a triangle to other places while it works.
type placing struct {
	*pipeline.Backend
	a, b shelf
}

func newPlacing(t *testing.T, b *pipeline.Backend, placeOfA, placeOfB place, bytes int) placing {
	return placing{Backend: b, a: newShelf(t, b.Device(), placeOfA, bytes), b: newShelf(t, b.Device(), placeOfB, bytes)}
}

func (p placing) ReserveTriangular(t *dense.Triangular) error {
	placed := *t
	placed.A.OnDevice = p.a.where == onDevice
	placed.B.OnDevice = p.b.where == onDevice
	return p.Backend.ReserveTriangular(&placed)
}

func (p placing) ApplyTriangular(t *dense.Triangular) error {
	placed := *t
	placed.A = p.a.twin(t.A)
	placed.B = p.b.twin(t.B)
	return errors.Join(p.a.put(t.A), p.b.put(t.B), p.Backend.ApplyTriangular(&placed), p.a.take(t.A), p.b.take(t.B))
}
