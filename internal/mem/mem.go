// Package mem allocates host memory outside the Go heap, private to a rank or
// shared on its node. Running out of it is an error and not a crash, and MPI
// and CUDA may hold on to it.
package mem

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/dustin/go-humanize"
)

// ErrExhausted is wrapped by every error for want of memory.
var ErrExhausted = errors.New("not enough memory")

// Region is page-aligned memory that starts as zeros. The zero Region is empty.
type Region struct {
	data []byte
	free func([]byte) error
}

// Private allocates size bytes for this process.
func Private(size int) (Region, error) {
	if size == 0 {
		return Region{}, nil
	}
	r, err := anonymous(size)
	if err != nil {
		return Region{}, fmt.Errorf("%w: cannot allocate %s: %w", ErrExhausted, Format(int64(size)), err)
	}
	return r, nil
}

// Bytes returns the region's memory.
func (r Region) Bytes() []byte { return r.data }

// Ptr returns the region's address.
func (r Region) Ptr() unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(r.data)) }

// Len returns the region's size in bytes.
func (r Region) Len() int { return len(r.data) }

// Free releases the region and empties it.
func (r *Region) Free() error {
	old := *r
	*r = Region{}
	if old.free == nil {
		return nil
	}
	return old.free(old.data)
}

// Format prints an amount of memory for people.
func Format(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }
