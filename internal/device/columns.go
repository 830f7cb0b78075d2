package device

import (
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
)

// ColumnKernels treat each column of an array on its own.
type ColumnKernels interface {
	// TotalColumns divides each column into shares, and writes a dense.Total for each
	// to device memory: first those of column 0, then those of column 1, and so on.
	TotalColumns(s Stream, totals unsafe.Pointer, t dense.Totalling, shares int) error
	// ScaleColumns is [dense.Columns.ScaleBy], with the factors in device memory.
	ScaleColumns(s Stream, c dense.Columns, factors dense.View) error
}
