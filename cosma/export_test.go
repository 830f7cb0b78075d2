package cosma

import (
	"time"

	"github.com/gocosma/gocosma/internal/device"
)

// WithDriver replaces the CUDA driver.
func WithDriver(d device.Driver) Option { return func(c *config) { c.driver = d } }

// WithHost replaces the name of a rank's host.
func WithHost(name string) Option { return func(c *config) { c.hostName = name } }

// WithLargestLeaf makes the composed routines halve even small matrices.
func WithLargestLeaf(order int) Option { return func(c *config) { c.largestLeaf = order } }

// Schedules returns the number of cached schedules.
func (c *Context) Schedules() int { return c.engine.Cached() }

// OnGPU returns a matrix's own array in GPU memory, for a layout with one on each rank.
func (m *Matrix[T]) OnGPU() []DeviceArray {
	var arrays []DeviceArray
	for _, cell := range m.view.Storage.Cells {
		if !cell.Empty() {
			arrays = append(arrays, DeviceArray{Ptr: cell.Ptr, Stride: cell.Stride})
		}
	}
	return arrays
}

// SetTimeout changes the time-out of a context that exists.
func (c *Context) SetTimeout(d time.Duration) { c.conn.Timeout = d }
