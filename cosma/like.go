package cosma

import (
	"errors"

	"github.com/gocosma/gocosma/layout"
)

// Layout returns the layout of the view: one of its size, which gives each element to the
// ranks that hold it now. It is local, and nil for a view that has an [Matrix.Err].
func (m *Matrix[T]) Layout() layout.Layout {
	if m.Err() != nil {
		return nil
	}
	return m.view.Layout()
}

// NewLike returns a matrix of zeros with the view's layout, on the GPUs if the view is.
// One that is like a plan's own matrix is as fast in that plan. It is collective.
func (m *Matrix[T]) NewLike() (like *Matrix[T], err error) {
	err = m.inspect(operation{name: "NewLike"}, func() error {
		v, err := m.ctx.matrices.AllocateLike(m.view)
		if err == nil {
			like = typed[T](m.ctx, v)
		}
		return err
	})
	return like, err
}

// Clone is [Matrix.NewLike], with a copy of the view's elements.
func (m *Matrix[T]) Clone() (*Matrix[T], error) { return m.copyLike(m) }

// copyLike returns a copy of m that lies like another view.
func (m *Matrix[T]) copyLike(model *Matrix[T]) (*Matrix[T], error) {
	like, err := model.NewLike()
	if err != nil {
		return nil, err
	}
	if err := Redistribute(m.ctx, 1, m, 0, like); err != nil {
		return nil, errors.Join(err, like.Close())
	}
	return like, nil
}
