package cosma

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/settings"
)

// Backend says where local products run.
type Backend string

// The back ends. Any but Auto is an error if it is not available.
const (
	Auto  Backend = "auto"  // for each product the fastest of the others
	CPU   Backend = "cpu"   // a vendor BLAS
	GPU   Backend = "gpu"   // cuBLAS
	Gonum Backend = "gonum" // pure Go
)

// Option overrides a COSMA_* variable for one context.
type Option func(*config)

// config is part of the API through Option, with the fields of Settings.
type config struct {
	settings.Settings
	log         *slog.Logger
	hostName    string
	driver      device.Driver
	largestLeaf int
}

func (c *config) check() error {
	switch {
	case !slices.Contains(settings.Backends, c.Backend):
		return fmt.Errorf("there is no back end %q: want auto, cpu, gpu or gonum", c.Backend)
	case c.Memory < 0:
		return fmt.Errorf("the memory limit must not be negative: %d", c.Memory)
	case c.Timeout < 0:
		return fmt.Errorf("the time-out must not be negative: %v", c.Timeout)
	}
	return settings.CheckRates(c.FlopRate, c.LinkRate)
}

// loggerOf returns the logger of a rank.
func (c *config) loggerOf(rank int) *slog.Logger {
	if c.log == nil {
		return c.Logger(rank)
	}
	return c.log.With("rank", rank)
}

// WithLogger sends the context's warnings and debug records to log, each with its
// rank, in place of standard error. Its handler sets the level, and not COSMA_LOG.
// A nil log changes nothing.
func WithLogger(log *slog.Logger) Option { return func(c *config) { c.log = log } }

// WithBackend overrides COSMA_BACKEND.
func WithBackend(b Backend) Option { return func(c *config) { c.Backend = string(b) } }

// WithMemory overrides COSMA_CPU_MAX_MEMORY: the most bytes of host memory for a
// rank's share of a call's operands, its buffers and its schedule. With 0, the
// limit comes from what the node has.
func WithMemory(bytes int64) Option { return func(c *config) { c.Memory = bytes } }

// WithTimeout overrides COSMA_TIMEOUT: the longest wait for another rank, or 0 for
// no limit. A rank with no work waits for a whole multiply, so it must exceed that.
func WithTimeout(d time.Duration) Option { return func(c *config) { c.Timeout = d } }

// WithSharedMemory overrides COSMA_SHARED_MEMORY: whether the ranks of a node
// read each other's memory, or send messages.
func WithSharedMemory(on bool) Option { return func(c *config) { c.SharedMemory = on } }

// WithOverlap overrides COSMA_OVERLAP_COMM_AND_COMP: whether messages travel
// during the local products.
func WithOverlap(on bool) Option { return func(c *config) { c.Overlap = on } }

// With3M overrides COSMA_3M: whether a complex product is computed from three
// real ones. That is faster, but a small real or imaginary part of the result
// may lose accuracy beside a large other part.
func With3M(on bool) Option { return func(c *config) { c.ThreeM = on } }

// WithEmulation overrides COSMA_EMULATION: whether large products on a GPU are computed
// from exact integer products on its INT8 tensor cores. Each element's error is then at
// most 2√k·u·(|A||B|)ᵢⱼ, where u is the type's unit roundoff. Wherever that cannot be shown,
// or emulation would be slower, the GPU's native arithmetic is used. [Stats] says how much.
func WithEmulation(on bool) Option { return func(c *config) { c.GPU.Emulation = on } }

// WithFlopRate overrides COSMA_FLOP_RATE: the flop/s that the planner expects of a
// working rank. With 0, the rate comes from the back end.
func WithFlopRate(flops float64) Option { return func(c *config) { c.FlopRate = flops } }

// WithLinkRate overrides COSMA_LINK_RATE: the bytes per second that the planner
// expects a node to send to others. With 0, it expects 100 Gbit/s,
// or that for each GPU of the node.
func WithLinkRate(bytes float64) Option { return func(c *config) { c.LinkRate = bytes } }

// WithNode overrides COSMA_NODE: the name of this rank's node, by default its host's.
func WithNode(name string) Option { return func(c *config) { c.Node = name } }

// PlanOption changes one plan.
type PlanOption func(*planConfig)

type planConfig struct {
	steps    string
	onDevice bool
}

// WithSteps makes the plan start with the given steps, in the notation of
// [github.com/gocosma/gocosma/strategy.Strategy.Steps].
func WithSteps(steps string) PlanOption { return func(c *planConfig) { c.steps = steps } }

// OnDevice makes the plan's own matrices live in GPU memory.
func OnDevice() PlanOption { return func(c *planConfig) { c.onDevice = true } }
