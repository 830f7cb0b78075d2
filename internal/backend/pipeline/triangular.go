package pipeline

import (
	"errors"

	"github.com/gocosma/gocosma/internal/dense"
)

// ReserveTriangular implements [backend.Backend].
func (b *Backend) ReserveTriangular(*dense.Triangular) error { return errors.ErrUnsupported }

// ApplyTriangular implements [backend.Backend].
func (b *Backend) ApplyTriangular(*dense.Triangular) error { return errors.ErrUnsupported }
