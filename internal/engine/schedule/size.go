package schedule

import (
	"slices"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dist"
	"github.com/gocosma/gocosma/internal/plan/partition"
	"github.com/gocosma/gocosma/internal/plan/tiling"
)

// Uncounted is the bytes of a schedule that count neither against the memory limit nor
// in the reported figure. Like the program's own code, they are no matter of choice,
// and a product of a few kilobytes could not otherwise run under a limit of its size.
const Uncounted = tiling.UncountedSchedule

// Counted returns how many of the bytes of a schedule, or of its planning, count.
func Counted(bytes int64) int64 { return max(0, bytes-Uncounted) }

// The bytes that an instruction takes, with its entry in the list.
const (
	entryBytes   = int64(unsafe.Sizeof(Instruction(nil)))
	CopyBytes    = entryBytes + (int64(unsafe.Sizeof(Copy{}))+granule-1)/granule*granule
	MessageBytes = entryBytes + (int64(unsafe.Sizeof(Message{}))+granule-1)/granule*granule
	waitBytes    = entryBytes + (int64(unsafe.Sizeof(Wait{}))+granule-1)/granule*granule
	termBytes    = entryBytes + (int64(unsafe.Sizeof(Term{}))+granule-1)/granule*granule
	columnsBytes = entryBytes + int64(unsafe.Sizeof(AwaitColumns{}))

	granule = 16 // in which Go allocates small objects
)

// ListBytes returns the bytes that a list of pieces takes in a schedule.
func ListBytes(pieces []Piece) int64 { return int64(unsafe.Sizeof(pieces)) + arrayBytes(pieces) }

// SubsetBytes returns the bytes that a subset takes in a schedule.
func SubsetBytes(s *partition.Subset) int64 {
	bytes := int64(unsafe.Sizeof(*s))
	for _, spans := range []dist.Spans{s.Local, s.InSet, s.OtherLocal} {
		bytes += arrayBytes(spans)
	}
	return bytes
}

func arrayBytes[E Piece | dist.Stripes](array []E) int64 {
	var element E
	return int64(cap(array)) * int64(unsafe.Sizeof(element))
}

// measure returns the bytes of the schedule, after it has let go of the room to grow.
func (s *Schedule) measure() int64 {
	s.Instructions = slices.Clone(s.Instructions)
	s.Lists = slices.Clone(s.Lists)
	s.Subsets = slices.Clone(s.Subsets)
	bytes := int64(unsafe.Sizeof(*s))
	for _, pieces := range s.Lists {
		bytes += ListBytes(pieces)
	}
	for i := range s.Subsets {
		bytes += SubsetBytes(&s.Subsets[i])
	}
	for _, instruction := range s.Instructions {
		switch instruction.(type) {
		case *Copy:
			bytes += CopyBytes
		case *Send, *Receive:
			bytes += MessageBytes
		case *Wait:
			bytes += waitBytes
		case *Multiply, *StartMultiply:
			bytes += termBytes
		case *AwaitColumns:
			bytes += columnsBytes
		default:
			bytes += entryBytes
		}
	}
	return bytes
}
