// Package resource is one rank's hold on a real machine. It surveys the machine,
// opens the back ends, and allocates memory. What it says is collective ends in an
// agreement, so that it fails on all ranks or on none.
package resource

import (
	"log/slog"

	"github.com/gocosma/gocosma/internal/device"
	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/machine"
	"github.com/gocosma/gocosma/internal/settings"
	"github.com/gocosma/gocosma/internal/wire"
)

// Rank is a rank in its place: its connection, its settings and its machine.
type Rank struct {
	Number   int
	Conn     *wire.Conn
	Log      *slog.Logger
	Settings settings.Settings
	// Seat describes this rank, Host those of its host, and Machine all.
	Seat    machine.Seat
	Host    machine.Host
	Machine machine.Machine
	// Nodes counts the machine's nodes.
	Nodes int
	// Threads is this rank's share of its CPUs.
	Threads int
	// NotSharing says why the ranks of a node do not share memory, if they do not.
	NotSharing string

	driver     device.Driver
	noGPU      string // why this rank has none, if so
	neighbours []int
}

// Neighbours returns the ranks of this rank's node, in order, itself included.
func (r *Rank) Neighbours() []int { return r.neighbours }

// Role returns this rank's part in the work on GPUs.
func (r *Rank) Role() machine.Role { return r.Host.Role(r.Number) }

// Limit returns the host memory that a call may use.
func (r *Rank) Limit() machine.Limit { return r.Machine.Limit(r.Settings.Memory) }

// MeasureRoom returns what the poorest rank's buffers can take now, given the bytes
// that this rank's already hold. That is less than at the survey if the program has
// grown since. It is collective.
func (r *Rank) MeasureRoom(held int64) (machine.Room, error) {
	now := r.Seat
	now.Memory = host.AvailableMemory()
	now.AddressSpace = host.AddressSpace()
	free := now.Room(len(r.Host.Ranks), r.Conn.Info().InProcess)
	room := r.Machine.Room.Min(machine.Room{Fair: free.Fair + held, Most: free.Most + held})
	err := r.Conn.Agree(wire.Ballot{Activity: "planning"}, wire.Min(&room.Fair), wire.Min(&room.Most))
	return room, err
}

// warnOnce logs on rank 0 what all ranks have found.
func (r *Rank) warnOnce(message string, cause error) {
	if r.Number == 0 {
		r.Log.Warn(message, "cause", cause)
	}
}
