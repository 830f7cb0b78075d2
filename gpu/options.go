package gpu

import (
	"fmt"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/settings"
)

// Option changes how [Open] sets up a device.
type Option func(*config)

type config struct {
	settings   settings.Settings
	driver     device.Driver
	ordinal    int
	hasOrdinal bool
}

// WithOrdinal chooses the GPU by CUDA's number for it, from 0.
func WithOrdinal(ordinal int) Option {
	return func(c *config) {
		c.ordinal = ordinal
		c.hasOrdinal = true
	}
}

// WithMemory overrides COSMA_GPU_MAX_MEMORY: the most bytes of GPU memory for the
// matrices, at least 1 MiB. With 0, it is 90% of what is free.
func WithMemory(bytes int64) Option { return func(c *config) { c.settings.GPU.Memory = bytes } }

// With3M overrides COSMA_3M: whether a complex product is computed from three
// real ones. That is faster, but a small real or imaginary part of the result
// may lose accuracy beside a large other part.
func With3M(on bool) Option { return func(c *config) { c.settings.ThreeM = on } }

// WithEmulation overrides COSMA_EMULATION: whether large products on a GPU are computed
// from exact integer products on its INT8 tensor cores. Each element's error is then at
// most 2√k·u·(|A||B|)ᵢⱼ, where u is the type's unit roundoff. Wherever that cannot be shown,
// or emulation would be slower, the GPU's native arithmetic is used. [Device.Emulation]
// says how much.
func WithEmulation(on bool) Option { return func(c *config) { c.settings.GPU.Emulation = on } }

// checkMemory refuses a limit under which a product would seem to hang.
func (c *config) checkMemory() error {
	const least = 1 << 20
	limit := c.settings.GPU.Memory
	if limit != 0 && limit < least {
		return fmt.Errorf("the limit on GPU memory is %d bytes: it must be at least %s, or 0 for none", limit, mem.Format(least))
	}
	return nil
}

// chooseGPU returns the ordinal that was asked for, or else the current one, or else 0.
func (c *config) chooseGPU() (int, error) {
	all, err := c.driver.Devices()
	if err != nil {
		return 0, fmt.Errorf("no GPU is available: %w", err)
	}
	if len(all) == 0 {
		return 0, errNoDevice
	}
	if c.hasOrdinal {
		if c.ordinal < 0 || c.ordinal >= len(all) {
			return 0, fmt.Errorf("there is no GPU %d: CUDA sees %d, numbered from 0", c.ordinal, len(all))
		}
		return c.ordinal, nil
	}
	if current, ok := c.driver.Current(); ok {
		return current, nil
	}
	return 0, nil
}
