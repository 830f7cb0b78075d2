package engine

import (
	"cmp"
	"time"

	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/engine/run"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/matrix"
)

// Run executes this rank's schedule on a call's data. It ends with a reduction, so
// that no rank returns while another still reads its operands, and so that all
// learn of a failure.
func (e *Engine) Run(p *Prepared, data matrix.Data) (run.Stats, error) {
	gpu, hasGPU := e.backends.GPU()
	if hasGPU && usesGPU(p, data) {
		e.pin(data)
	}
	args := run.Arguments{Alpha: data.Alpha, Beta: data.Beta, Backend: p.backend, Device: gpu, OnOneHost: e.rank.Nodes == 1}
	for _, name := range p.Plan.Task.Operation.Operands() {
		args.Cells[name] = data.Matrices[name].Cells
	}
	for space := range machine.Spaces {
		args.Workspace[space] = e.workspace.memory[space].Ptr
	}

	transport := e.workspace.transport
	if transport != nil {
		transport.Begin()
		defer transport.End()
	}
	stats, err := e.runner.Run(p.Schedule, args)
	if transport != nil {
		err = cmp.Or(transport.Err(), err)
	}
	start := time.Now()
	err = e.rank.Conn.Check("the end of a multiply", err)
	stats.Wait += time.Since(start)
	return stats, err
}

// usesGPU reports whether this rank multiplies on its GPU, or may copy to or from it.
func usesGPU(p *Prepared, data matrix.Data) bool {
	multiplies := p.Plan.OnGPU && p.Schedule.Multiplies
	return multiplies || data.Matrices[dist.A].OnDevice || data.Matrices[dist.C].OnDevice
}

// pin pins the library's own host memory that a call uses. A caller's is left alone.
func (e *Engine) pin(data matrix.Data) {
	for _, storage := range data.Matrices {
		if storage != nil {
			e.allocator.Pin(&storage.Memory)
		}
	}
	e.allocator.Pin(&e.workspace.memory[machine.Private])
	e.allocator.Pin(&e.workspace.memory[machine.Shared])
}
