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

// SetTimeout changes the time-out of a context that exists.
func (c *Context) SetTimeout(d time.Duration) { c.conn.Timeout = d }
