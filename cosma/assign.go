package cosma

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/engine"
	"github.com/gocosma/gocosma/internal/placement"
	"github.com/gocosma/gocosma/internal/tiling"
	"github.com/gocosma/gocosma/internal/wire"
	"github.com/gocosma/gocosma/strategy"
)

// A grid is an even division of a product among a crew.
type grid struct {
	crew
	strategy   strategy.Strategy
	assignment engine.Assignment
}

// divide plans a product whatever the layouts, in the given bytes per worker. It is collective.
func (c *Context) divide(w crew, size dense.MNK, kind dense.Kind, steps string, memory int64) (grid, error) {
	type outcome struct {
		grid grid
		err  error
	}
	found, err := wire.Once(c.conn, "planning", func() (o outcome) {
		o.grid, o.err = c.findGrid(w, size, kind, steps, memory)
		return o
	})
	return found.grid, cmp.Or(err, found.err)
}

func (c *Context) findGrid(w crew, size dense.MNK, kind dense.Kind, steps string, memory int64) (grid, error) {
	s, err := strategy.New(strategy.Problem{
		M: size.M, N: size.N, K: size.K, Ranks: len(w.workers), ElementSize: kind.Size(),
		Memory: memory, Steps: steps, Nodes: w.nodes, SharedMemory: c.cluster.Sharing,
	})
	if err != nil && w.onGPU && steps != "" && len(w.workers) < c.Size() {
		err = fmt.Errorf("%w (one rank works for each GPU, unless COSMA_GPU_ALL_RANKS is ON)", err)
	}
	g := grid{w, s, engine.Assignment{Grid: dense.MNK(s.Grid), Steps: dense.MNK(s.Sequential), Ranks: placement.Ranks(s)}}
	for i, worker := range g.assignment.Ranks {
		g.assignment.Ranks[i] = w.workers[worker]
	}
	return g, err
}

// assign gives out the bricks of a task. Steps are the least that were asked for.
func (c *Context) assign(t *task) (g grid, estimate engine.Estimate, err error) {
	if t.plan.isNative(t) {
		g = t.plan.native.grid
		estimate, err = wire.Once(c.conn, "planning", func() engine.Estimate {
			return engine.Assess(&t.Product, &g.assignment, c.cluster, g.speed)
		})
		// What the ranks that share a GPU hold counts as their driver's own.
		m, n, k, parts := float64(g.strategy.M), float64(g.strategy.N), float64(g.strategy.K), g.assignment.Grid
		estimate.Words = [3]float64{m * k * float64(parts.N-1), k * n * float64(parts.M-1), m * n * float64(parts.K-1)}
		return g, estimate, err
	}
	w, err := c.crewFor(t.Size(), t.Kind, t.A.OnDevice || t.B.OnDevice || t.C.OnDevice)
	if err != nil {
		return g, estimate, err
	}
	if g, err = c.divide(w, t.Size(), t.Kind, t.steps(), 0); err != nil {
		return g, estimate, err
	} else if t.steps() != "" {
		return g, engine.Assess(&t.Product, &g.assignment, c.cluster, w.speed), nil
	}
	a, estimate := engine.Choose(&t.Product, &g.assignment, w.workers, c.cluster, w.speed)
	if a != &g.assignment {
		g.assignment, g.strategy.IdleReason = *a, "an operand stays where it lies, and they hold none of it"
	}
	g.assignment.Steps = dense.Unsplit
	return g, estimate, nil
}

func (c *Context) compileProduct(t *task) (*compiled, error) {
	g, estimate, err := c.assign(t)
	if err != nil {
		return nil, err
	}
	a, brick, least := &g.assignment, estimate.Brick, g.assignment.Steps
	if brick.Width = tiling.CPUWidth; g.onGPU {
		brick.Width = tiling.GPUWidth
	}
	backend, unfit := c.backendFor(g.crew, t.Kind)
	first := true
	p, err := c.fit(t, unfit, func(budget float64) (*engine.Schedule, float64) {
		if first && t.plan.isNative(t) {
			budget = math.Inf(1) // the strategy has fitted its steps already
		}
		a.Steps, first = brick.Fit(least, budget), false
		return engine.Compile(&t.Product, a, c.cluster, c.Rank(), c.config.Overlap), brick.Buffers(a.Steps)
	})
	if err != nil {
		return nil, err
	}
	product := t.Product
	p.product = &product
	p.onGPU = g.onGPU
	p.backend = backend
	c.fillReport(&p.report, g, estimate.Words)
	if t.swapped {
		p.report.transpose()
	}
	if c.Rank() == 0 {
		c.log.Debug("planned", "m", p.report.M, "n", p.report.N, "k", p.report.K, "steps", p.report.Steps(),
			"backend", p.report.Backend, "device", p.report.Device, "threads", c.threads)
	}
	return p, nil
}

// native is a grid with the layouts in which it moves least.
type native struct {
	grid
	dists   [3]*engine.Distribution
	sharing bool // when it was planned
}

// planNative is collective.
func (c *Context) planNative(size dense.MNK, kind dense.Kind, config planConfig) (*native, error) {
	if _, err := strategy.New(strategy.Problem{M: size.M, N: size.N, K: size.K, Ranks: 1}); err != nil {
		return nil, err
	}
	w, err := c.crewFor(size, kind, config.onDevice)
	if err != nil {
		return nil, err
	}
	memory := room{fair: c.config.Memory, most: c.config.Memory}
	if c.config.Memory == 0 {
		memory = c.room
	}
	cluster := c.cluster
	var crews map[int][]int
	ranksPerWorker := 1
	switch {
	case config.onDevice:
		cluster.Sharing = false
		memory = room{}
	case w.onGPU && (cluster.Sharing || c.config.Memory == 0):
		// A driver has the memory of the ranks that share its GPU, and where it
		// can read theirs in place, they hold their parts of the matrices.
		ranksPerWorker = c.Size()
		for _, driver := range w.workers {
			ranksPerWorker = min(ranksPerWorker, len(c.crews[driver]))
		}
		if cluster.Sharing {
			crews = c.crews
		}
	}
	divideIn := func(perRank int64) (grid, error) {
		perWorker := min(perRank, math.MaxInt64/int64(ranksPerWorker)) * int64(ranksPerWorker)
		return c.divide(w, size, kind, config.steps, perWorker)
	}
	g, err := divideIn(memory.fair)
	if errors.Is(err, ErrMemory) && memory.most > memory.fair {
		g, err = divideIn(memory.most)
	}
	if errors.Is(err, ErrMemory) {
		return nil, c.explainLimit(err)
	} else if err != nil {
		return nil, err
	}
	dists, err := wire.Once(c.conn, "planning", func() [3]*engine.Distribution {
		return engine.Native(size.M, size.N, size.K, &g.assignment, crews, cluster)
	})
	if err != nil {
		return nil, err
	}
	return &native{grid: g, dists: dists, sharing: cluster.Sharing}, nil
}
