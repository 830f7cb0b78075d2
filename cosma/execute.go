package cosma

import (
	"context"
	"log/slog"
	"time"

	"github.com/gocosma/gocosma/gpu"
	"github.com/gocosma/gocosma/internal/call"
)

// execute checks a call, and computes it.
func (c *Context) execute(asked call.Call) (err error) {
	if err := c.enter(); err != nil {
		return err
	}
	defer c.leave()
	start := time.Now()
	c.last = Stats{}
	defer func() {
		c.last.Total = time.Since(start)
		c.last.Emulation = gpu.Emulation(c.backends.TakeTally())
		if !c.last.Started {
			c.last.Agree = c.last.Total
		}
		c.logCall(asked.Name(), err)
	}()

	checked, err := c.checker.Check(asked)
	if err != nil {
		return err
	}
	if checked.Routine.IsComposed() {
		return c.compose(checked, start)
	}
	return c.solve(checked.Equation(), start)
}

// solve takes one equation through the stages after the check: describe, plan, compile
// and run. Just before the run, the back ends reserve the memory that they will need.
func (c *Context) solve(equation call.Equation, start time.Time) error {
	task, data := call.Describe(equation)
	prepared, err := c.engine.Prepare(task) // plans and compiles, unless it is cached
	if err != nil {
		return err
	}
	if err := c.engine.Reserve(prepared); err != nil {
		return err
	}
	c.last.Agree = time.Since(start)
	stats, err := c.engine.Run(prepared, data)
	c.last.record(stats)
	return err
}

// compose computes a routine of many equations. All are prepared before the first runs.
func (c *Context) compose(checked call.Checked, start time.Time) error {
	program, err := c.composer.Prepare(checked)
	if err != nil {
		return err
	}
	c.last.Agree = time.Since(start)
	stats, err := program.Run()
	c.last.record(stats)
	return err
}

func (c *Context) logCall(name string, err error) {
	log := c.rank.Log
	if log.Enabled(context.Background(), slog.LevelDebug) {
		log.Debug(name, "time", c.last.Total, "compute", c.last.Compute, "wait", c.last.Wait, "sent", c.last.BytesSent, "error", err)
	}
}
