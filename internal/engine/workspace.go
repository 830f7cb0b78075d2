package engine

import (
	"errors"

	"github.com/gocosma/gocosma/internal/device/transport"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/machine/resource"
	"github.com/gocosma/gocosma/internal/mem"
	"github.com/gocosma/gocosma/internal/wire"
)

// workspace is the memory for buffers and packed messages: one allocation in each
// space. All cached schedules use the same, in turn.
type workspace struct {
	rank      *resource.Rank
	backends  *resource.Backends
	allocator *resource.Allocator

	memory [machine.Spaces]resource.Allocation
	// transport joins the ranks' device memory, once some rank has any.
	transport *transport.Transport
}

func (w *workspace) sizes() (sizes machine.Sizes) {
	for space, allocation := range w.memory {
		sizes[space] = allocation.Size
	}
	return sizes
}

func (w *workspace) isEmpty() bool     { return w.sizes() == machine.Sizes{} }
func (w *workspace) isConnected() bool { return w.transport != nil }

// grownFor returns the sizes that serve one more schedule.
func (w *workspace) grownFor(need machine.Sizes) (sizes machine.Sizes) {
	for space, allocation := range w.memory {
		sizes[space] = max(allocation.Size, need[space])
	}
	return sizes
}

// hostBytes returns this rank's share of a workspace of the given sizes.
func (w *workspace) hostBytes(sizes machine.Sizes) int64 {
	return int64(sizes[machine.Private] + sizes[machine.Shared]/len(w.rank.Neighbours()))
}

// resize is collective. Reads says which of the shared memory this rank will read.
func (w *workspace) resize(sizes machine.Sizes, reads func() []mem.Span) error {
	// Allocating is collective, so all ranks replace a space if any must.
	var changes [machine.Spaces]bool
	for space, allocation := range w.memory {
		changes[space] = sizes[space] != allocation.Size
	}
	largestOnGPU := int64(sizes[machine.Device])
	err := w.rank.Conn.Agree(wire.Ballot{Activity: resource.AllocateActivity},
		wire.Any(&changes[machine.Private]), wire.Any(&changes[machine.Shared]), wire.Any(&changes[machine.Device]),
		wire.Max(&largestOnGPU),
	)
	if err != nil {
		return err
	}
	for space := range machine.Spaces {
		if !changes[space] {
			continue
		}
		if err := w.replace(space, sizes[space], reads); err != nil {
			return err
		}
	}
	if largestOnGPU > 0 && !w.isConnected() {
		return w.connect(int(largestOnGPU))
	}
	return nil
}

func (w *workspace) replace(space machine.Space, size int, reads func() []mem.Span) (err error) {
	if space == machine.Device {
		err = w.disconnect()
	}
	err = errors.Join(err, w.allocator.Free(&w.memory[space]))
	if err := w.rank.Conn.Check(resource.AllocateActivity, err); err != nil {
		return err
	}
	w.memory[space], err = w.allocator.Allocate(space, size, reads)
	return err
}

// connect lets messages lie in device memory.
func (w *workspace) connect(largest int) (err error) {
	own := transport.Endpoint{Workspace: w.memory[machine.Device].Ptr, Largest: largest}
	if own.Workspace != nil {
		gpu, _ := w.backends.GPU() // allocating has opened it
		own.Device = gpu.Device()
	}
	w.transport, err = transport.Connect(w.rank.Conn, w.rank.Machine.Topology.NodeOf, w.rank.Settings.GPU, own)
	if err == nil {
		w.rank.Conn.Device = w.transport
	}
	return err
}

// disconnect returns once no rank maps another's device memory.
func (w *workspace) disconnect() error {
	if !w.isConnected() {
		return nil
	}
	err := w.transport.Close()
	w.transport = nil
	w.rank.Conn.Device = nil
	return w.rank.Conn.Check("disconnecting the GPUs", err)
}

// free releases everything. All ranks do so together.
func (w *workspace) free() error {
	err := w.disconnect()
	for space := range w.memory {
		err = errors.Join(err, w.allocator.Free(&w.memory[space]))
	}
	return err
}
