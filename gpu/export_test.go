package gpu

import "github.com/gocosma/gocosma/internal/device"

// WithDriver stands in for CUDA.
func WithDriver(driver device.Driver) Option { return func(c *config) { c.driver = driver } }
