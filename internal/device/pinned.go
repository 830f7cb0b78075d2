package device

import (
	"errors"

	"github.com/gocosma/gocosma/internal/mem"
)

// Pinned is host memory that is pinned for as long as it lives.
type Pinned struct{ mem.Region }

// NewPinned allocates host memory and pins it.
func NewPinned(dev Device, bytes int) (Pinned, error) {
	region, err := mem.Private(bytes)
	if err != nil {
		return Pinned{}, err
	}
	if err := dev.Pin(region.Ptr(), bytes); err != nil {
		return Pinned{}, errors.Join(err, region.Free())
	}
	return Pinned{region}, nil
}

// Release unpins the memory and frees it. It does nothing if there is none.
func (p *Pinned) Release(dev Device) error {
	if p.Len() == 0 {
		return nil
	}
	return errors.Join(dev.Unpin(p.Ptr()), p.Free())
}
