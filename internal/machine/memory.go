package machine

import (
	"cmp"
	"fmt"
	"math"

	"github.com/gocosma/gocosma/internal/mem"
)

// Space is a kind of memory.
type Space uint8

// The spaces.
const (
	Private Space = iota
	Shared        // by the ranks of a node
	Device
	Spaces // their number
)

// String returns "private", "shared" or "device".
func (s Space) String() string {
	return [Spaces]string{Private: "private", Shared: "shared", Device: "device"}[s]
}

// Sizes holds a number of bytes for each space.
type Sizes [Spaces]int

// Room is the bytes of host memory that a rank can count on.
type Room struct {
	// Fair leaves the job's other ranks on the host their share, even those outside
	// this context, and leaves the program half of its address space.
	Fair int64
	// Most is what a rank takes if a product cannot do with less.
	Most int64
}

// Min returns what two ranks can both count on.
func (r Room) Min(other Room) Room {
	return Room{Fair: min(r.Fair, other.Fair), Most: min(r.Most, other.Most)}
}

const unlimited = math.MaxInt64 / 2

// Room returns a rank's share of the memory that was free, less a margin.
func (s Seat) Room(ranksOnHost int, oneProcess bool) Room {
	memory := cmp.Or(s.Memory, unlimited)
	addresses := cmp.Or(s.AddressSpace, unlimited)
	if oneProcess {
		addresses /= int64(ranksOnHost)
	}
	lessMargin := func(bytes int64) int64 { return max(1, bytes/20*19) }
	return Room{
		Fair: lessMargin(min(memory/int64(max(ranksOnHost, s.JobRanks)), addresses/2)),
		Most: lessMargin(min(memory/int64(ranksOnHost), addresses)),
	}
}

// Limit is the host memory that a call may use on a rank.
type Limit struct {
	Room Room
	// IsCap is set if the user gave the limit. A cap counts the operands as well as
	// the buffers. Otherwise the operands exist, or were checked when planned.
	IsCap bool
}

// Limit returns the user's cap or, if that is 0, what the machine has.
func (m *Machine) Limit(userCap int64) Limit {
	if userCap > 0 {
		return Limit{Room: Room{Fair: userCap, Most: userCap}, IsCap: true}
	}
	return Limit{Room: m.Room}
}

// Refuse returns the error for a call that needs more than the limit.
func (l Limit) Refuse(need int64) error {
	most := l.Room.Most
	return l.Explain(fmt.Errorf("%w: the call needs %s per rank, but the limit is %s: %s is missing",
		mem.ErrExhausted, mem.Format(need), mem.Format(most), mem.Format(need-most)))
}

// Explain adds to an error where the limit comes from.
func (l Limit) Explain(err error) error {
	if l.IsCap {
		return fmt.Errorf("%w (COSMA_CPU_MAX_MEMORY)", err)
	}
	return fmt.Errorf("%w (the limit is a rank's share of what its node, cgroup and ulimit -v allow)", err)
}
