package main

import (
	"github.com/gocosma/gocosma/comm"
	"github.com/gocosma/gocosma/internal/backend"
	"github.com/gocosma/gocosma/internal/cli"
	"github.com/gocosma/gocosma/internal/verify"
)

// emulates reports whether emulation is on, by its flag or else by its variable.
func (j *job) emulates() bool {
	if j.options.given("emulation") {
		return j.options.emulation
	}
	return j.env.GPU.Emulation
}

// tallyEmulation adds to the report how much of the context's last call all ranks emulated.
func (p *product[T]) tallyEmulation() error {
	if !p.job.emulates() {
		return nil
	}
	own := backend.Tally(p.ctx.Last().Emulation)
	all, err := comm.AllGather(p.job.world, own)
	if err != nil {
		return err
	}
	p.report.Emulation = cli.SumEmulation(all)
	return nil
}

// arithmetic returns that of the last run.
func (r *report) arithmetic() verify.Arithmetic { return verify.ArithmeticOf(r.Emulation.Tally()) }
