package matrix

import (
	"cmp"
	"fmt"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/layout"
)

// Array is a caller's array, as it was given. A size or stride of 0 is left to the layout.
type Array struct {
	View     dense.View
	Len      int // the elements that there is room for
	RowMajor bool
}

// Element is the type and the place of a matrix's elements.
type Element struct {
	Kind     dense.Kind
	OnDevice bool
}

// Wrap returns the matrix that lies in the caller's arrays. Any mistake is kept in the view.
func (r *Registry) Wrap(element Element, l layout.Layout, arrays []Array) View {
	s := &Storage{registry: r, ID: ID{IsWrapped: true}, Kind: element.Kind, OnDevice: element.OnDevice}
	translated, err := r.translator.translate(l)
	if err != nil {
		return View{Storage: s, Err: err} // which can still tell the other ranks
	}
	d := translated.dist
	s.stored = d
	s.own = translated.own
	s.Cells = make(map[int]dense.View, len(s.own))
	v := View{Storage: s, Operand: dist.Whole(d)}
	v.Operand.OnDevice = element.OnDevice
	v.Err = s.adopt(d, s.own, arrays)
	s.sortByAddress()
	return v
}

// adopt makes the arrays the storage of some cells of the layout.
func (s *Storage) adopt(d *dist.Distribution, cells []dist.Cell, arrays []Array) error {
	for i, cell := range cells {
		rows, cols := d.Dims(cell)
		if rows == 0 || cols == 0 {
			continue
		}
		if len(arrays) != len(cells) {
			return fmt.Errorf("the layout gives this rank %d arrays, but it has %d", len(cells), len(arrays))
		}
		order := ColumnMajor
		if arrays[i].RowMajor {
			order = RowMajor
			cell = cell.Transposed()
		}
		if s.Order != UnknownOrder && s.Order != order {
			return ErrMixedOrder
		}
		s.SetOrder(order)
		array, err := arrays[i].fit(rows, cols)
		if err == nil && array.OnDevice {
			err = s.registry.checkOnGPU(array)
		}
		if err != nil {
			return fmt.Errorf("local array %d: %w", i, err)
		}
		s.Cells[s.stored.Index(cell)] = array
	}
	return nil
}

// fit returns the column-major view of an array that should be rows×cols.
func (a Array) fit(rows, cols int) (dense.View, error) {
	v := a.View
	if cmp.Or(v.Rows, rows) != rows || cmp.Or(v.Cols, cols) != cols {
		return v, fmt.Errorf("it is %d×%d, but the layout makes it %d×%d", v.Rows, v.Cols, rows, cols)
	}
	v.Rows, v.Cols = rows, cols
	if a.RowMajor {
		v.Rows, v.Cols = cols, rows
	}
	v.Stride = cmp.Or(v.Stride, v.Rows)
	switch {
	case v.Stride < v.Rows:
		return v, fmt.Errorf("its stride is %d, but a %d×%d array needs at least %d", v.Stride, rows, cols, v.Rows)
	case a.Len < v.Rows || v.Cols-1 > (a.Len-v.Rows)/v.Stride:
		return v, fmt.Errorf("its %d elements are too few for a %d×%d array with stride %d", a.Len, rows, cols, v.Stride)
	case v.Cols == 1:
		v.Stride = v.Rows // it has no meaning, and may be too large for a BLAS
	}
	return v, nil
}

// checkOnGPU requires an array to lie in the memory of this rank's GPU.
func (r *Registry) checkOnGPU(v dense.View) error {
	gpu, err := r.backends.OpenGPU()
	if err != nil {
		return err
	}
	isAligned := uintptr(v.Ptr)%uintptr(v.Kind.Size()) == 0
	// The last element is found only from a first one that is valid.
	if isAligned && gpu.Device().Holds(v.Ptr) && gpu.Device().Holds(v.Sub(v.Rows-1, v.Cols-1, 1, 1).Ptr) {
		return nil
	}
	return fmt.Errorf("%p is not an aligned %d×%d array in the memory of this rank's GPU, device %d: to choose the GPU, make it current before cosma.New",
		v.Ptr, v.Rows, v.Cols, r.rank.Role().Ordinal)
}
