// Package resource is one rank's hold on a real machine. It surveys the machine,
// opens the back ends, and allocates memory. What it says is collective ends in an
// agreement, so that it fails on all ranks or on none.
package resource

import (
	"log/slog"
	"os"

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
	Machine  machine.Machine
	// Threads is this rank's share of its CPUs.
	Threads int
	// NotSharing says why the ranks of a node do not share memory, if they do not.
	NotSharing string

	driver device.Driver
}

// Survey finds where all the ranks are. It is collective.
func Survey(conn *wire.Conn, log *slog.Logger, s settings.Settings, driver device.Driver) (*Rank, error) {
	r := &Rank{Number: conn.Rank(), Conn: conn, Log: log, Settings: s, driver: driver}
	options := machine.Options{
		OneProcess:    conn.Info().InProcess,
		Sharing:       s.SharedMemory,
		AllRanksOnGPU: s.GPU.AllRanks,
		Rates:         machine.Rates{Flops: s.FlopRate, Link: s.LinkRate},
	}
	describe := func(seats []machine.Seat) machine.Machine { return machine.New(seats, options) }
	var err error
	r.Machine, err = wire.Summarize(conn, "New", r.lookAround(), describe)
	if err != nil {
		return nil, err
	}
	seat := r.Seat()
	crowd := r.Machine.Hosts[seat.Host]
	r.Threads = crowd.Share(seat.CPUs)
	if seat.HasOutsiders(crowd.Ranks()) {
		r.Threads = min(r.Threads, seat.EvenShare)
	}
	if !s.SharedMemory {
		r.NotSharing = "COSMA_SHARED_MEMORY is OFF"
	}
	return r, nil
}

func (r *Rank) lookAround() machine.Seat {
	link := r.Conn.Info()
	seat := machine.Seat{
		Node:         r.Settings.Node,
		CPUs:         host.CPUs(),
		Memory:       host.AvailableMemory(),
		AddressSpace: host.AddressSpace(),
		JobRank:      link.HostRank,
		JobRanks:     link.HostRanks,
		NoGPU:        "the back end is " + r.Settings.Backend,
	}
	seat.Host, _ = os.Hostname() // without one, sharing memory is tried, and may fail
	if !link.InProcess {
		seat.Socket = host.Socket(seat.CPUs)
	}
	if seat.JobRanks > 1 {
		seat.EvenShare = host.EvenShare(seat.JobRanks)
	}
	if r.Settings.Backend == autoBackend || r.Settings.Backend == gpuBackend {
		r.findGPUs(&seat)
	}
	return seat
}

func (r *Rank) findGPUs(seat *machine.Seat) {
	devices, err := r.driver.Devices()
	if err != nil {
		seat.NoGPU = err.Error()
		return
	}
	seat.Devices = devices
	seat.NoGPU = "CUDA sees no device"
	for ordinal, gpu := range devices {
		if host.IsNear(seat.CPUs, gpu.BusID) {
			seat.NearGPUs = append(seat.NearGPUs, ordinal)
		}
	}
	seat.CurrentGPU, seat.HasCurrentGPU = r.driver.Current()
}

// Seat returns what this rank has told the others.
func (r *Rank) Seat() machine.Seat { return r.Machine.Seats[r.Number] }

// Neighbours returns the ranks of this rank's node, itself included.
func (r *Rank) Neighbours() []int { return r.Machine.Neighbours(r.Number) }

// Limit returns the host memory that a call may use.
func (r *Rank) Limit() machine.Limit { return r.Machine.Limit(r.Settings.Memory) }

// MeasureRoom returns what the poorest rank's buffers can take now, given the bytes
// that this rank's already hold. That is less than at the survey if the program has
// grown since. It is collective.
func (r *Rank) MeasureRoom(held int64) (machine.Room, error) {
	now := r.Seat()
	now.Memory = host.AvailableMemory()
	now.AddressSpace = host.AddressSpace()
	free := now.Room(r.Machine.RanksOnHost(r.Number), r.Conn.Info().InProcess)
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
