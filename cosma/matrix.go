package cosma

import (
	"errors"
	"fmt"

	"github.com/gocosma/gocosma/internal/call"
	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/matrix"
	"github.com/gocosma/gocosma/layout"
)

// Matrix is a view of a matrix that is spread over the ranks of a context. Any
// matrix can be any operand of any product.
//
// Calls that make a view are local, and do not fail. A mistake is kept in the
// view, and the first collective call that uses it returns it on all ranks.
type Matrix[T layout.Scalar] struct {
	ctx  *Context
	view matrix.View
}

func typed[T layout.Scalar](ctx *Context, v matrix.View) *Matrix[T] {
	return &Matrix[T]{ctx: ctx, view: v}
}

// mistake returns a matrix that is nothing but an error.
func mistake[T layout.Scalar](err error) *Matrix[T] {
	return &Matrix[T]{view: matrix.View{Err: err}}
}

var errNoMatrix = errors.New("the matrix is nil, or did not come from this package")

// untyped returns m's view, even if m is nil.
func (m *Matrix[T]) untyped() matrix.View {
	if m == nil || m.view.Storage == nil && m.view.Err == nil {
		return matrix.View{Err: errNoMatrix}
	}
	return m.view
}

// context returns m's context, or the reason why it has none.
func (m *Matrix[T]) context() (*Context, error) {
	v := m.untyped()
	if v.Storage == nil {
		return nil, v.Err
	}
	return m.ctx, nil
}

// with returns another view of m's matrix.
func (m *Matrix[T]) with(v matrix.View) Matrix[T] {
	ctx, _ := m.context() // without one, the view has the error
	return Matrix[T]{ctx: ctx, view: v}
}

// NewMatrix returns a matrix of zeros in the library's own memory, which a GPU
// reads faster than a Go slice. It is collective.
func NewMatrix[T layout.Scalar](ctx *Context, l layout.Layout) (*Matrix[T], error) {
	return newMatrix[T](ctx, l, matrix.Element{Kind: dense.KindOf[T]()})
}

// NewDeviceMatrix returns a matrix of zeros in the memory of its owners' GPUs.
// It is collective.
func NewDeviceMatrix[T layout.Scalar](ctx *Context, l layout.Layout) (*Matrix[T], error) {
	return newMatrix[T](ctx, l, matrix.Element{Kind: dense.KindOf[T](), OnDevice: true})
}

func newMatrix[T layout.Scalar](ctx *Context, l layout.Layout, element matrix.Element) (*Matrix[T], error) {
	if err := ctx.enter(); err != nil {
		return nil, err
	}
	defer ctx.leave()
	arguments := []string{"type=" + element.Kind.String(), fmt.Sprint("device=", element.OnDevice)}
	var whole dist.Operand
	d, invalid := matrix.Distribution(l, ctx.size)
	if invalid == nil {
		whole = dist.Whole(d)
		whole.OnDevice = element.OnDevice
		arguments = append(arguments, call.OperandArguments("matrix", whole)...)
	}
	if err := ctx.conn.AgreeOn("NewMatrix", invalid, arguments...); err != nil {
		return nil, err
	}
	v, err := ctx.matrices.Allocate(element.Kind, whole)
	if err != nil {
		return nil, err
	}
	return typed[T](ctx, v), nil
}

// Dims returns the size of the view.
func (m *Matrix[T]) Dims() (rows, cols int) { return m.untyped().Operand.Dims() }

// Err returns the mistake that this rank has found in the view, if any.
func (m *Matrix[T]) Err() error { return m.untyped().Fault() }

// T, H and Sub are kept small enough to be inlined, so that a view which is made
// only to be passed to a call allocates nothing.

// T returns the transpose, without copying.
func (m *Matrix[T]) T() *Matrix[T] {
	view := m.apply(dense.Trans)
	return &view
}

// H returns the conjugate transpose, without copying.
func (m *Matrix[T]) H() *Matrix[T] {
	view := m.apply(dense.ConjTrans)
	return &view
}

// Sub returns the rows×cols block that starts at element (i, j), without copying.
func (m *Matrix[T]) Sub(i, j, rows, cols int) *Matrix[T] {
	view := m.sub(i, j, rows, cols)
	return &view
}

func (m *Matrix[T]) apply(op dense.Op) Matrix[T] { return m.with(m.untyped().Apply(op)) }

func (m *Matrix[T]) sub(i, j, rows, cols int) Matrix[T] {
	return m.with(m.untyped().Sub(i, j, rows, cols))
}

// Close releases the memory of the whole matrix, of which m may be any view. It
// is collective. It does nothing if the memory is the caller's or was released.
func (m *Matrix[T]) Close() error {
	storage := m.untyped().Storage
	if storage == nil || !m.ctx.matrices.Owns(storage) {
		return nil
	}
	if err := m.ctx.enter(); err != nil {
		return err
	}
	defer m.ctx.leave()
	if err := m.ctx.conn.Check("Matrix.Close", nil); err != nil {
		return err
	}
	return m.ctx.conn.Check("Matrix.Close", m.ctx.matrices.Free(storage))
}
