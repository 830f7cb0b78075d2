package pipeline

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/gocosma/gocosma/internal/dense"
	"github.com/gocosma/gocosma/internal/device"
)

// A loan is a caller's memory that a back end pins until it returns. On one core, pinning
// and unpinning take half as long as copying through the chunks, and the bus then runs at
// its full rate. With more cores, copying wins.
type loan struct {
	borrower *Backend
	start    unsafe.Pointer
	bytes    int
}

const (
	mostThreadsThatBorrow = 2
	// smallestLoan is in bytes. A smaller array is copied from the caches, which is faster.
	smallestLoan = 16 << 20
)

// loans lists those of the whole process. Back ends may be given the same memory, and one
// must not take another's loan for pinned: it could end during a copy.
var loans struct {
	sync.Mutex
	all []loan
}

func loanOf(b *Backend, v dense.View) loan {
	return loan{borrower: b, start: v.Ptr, bytes: v.Span() * v.Kind.Size()}
}

func (l loan) end() uintptr { return uintptr(l.start) + uintptr(l.bytes) }

func (l loan) overlaps(other loan) bool {
	return uintptr(l.start) < other.end() && uintptr(other.start) < l.end()
}

func (l loan) includes(other loan) bool {
	return l.borrower == other.borrower && uintptr(l.start) <= uintptr(other.start) && other.end() <= l.end()
}

// isPageable reports whether an array must go through the chunks, unless it is borrowed.
func (b *Backend) isPageable(v dense.View) bool {
	if v.OnDevice {
		return false
	}
	loans.Lock()
	defer loans.Unlock()
	return slices.ContainsFunc(loans.all, loanOf(b, v).overlaps) || !b.device.IsPinned(v)
}

// isWorthBorrowing counts the gaps between the columns, which are pinned too.
func (b *Backend) isWorthBorrowing(v dense.View) bool {
	hasFewGaps := 2*loanOf(b, v).bytes <= 3*v.Bytes()
	return b.config.Pinning && b.config.Threads <= mostThreadsThatBorrow && v.Bytes() >= b.smallestLoan && hasFewGaps
}

// borrow pins a pageable array until endLoans, if that pays. It reports whether the array
// is pinned now. Some memory cannot be, such as a read-only mapping.
func (b *Backend) borrow(v dense.View) bool {
	if !b.isWorthBorrowing(v) {
		return false
	}
	wanted := loanOf(b, v)
	loans.Lock()
	i := slices.IndexFunc(loans.all, wanted.overlaps)
	if i >= 0 {
		defer loans.Unlock()
		return loans.all[i].includes(wanted) // as when A is B
	}
	loans.all = append(loans.all, wanted)
	loans.Unlock()

	if b.device.Pin(wanted.start, wanted.bytes) != nil {
		wanted.strikeOut()
		return false
	}
	b.loans = append(b.loans, wanted)
	return true
}

func (l loan) strikeOut() {
	loans.Lock()
	defer loans.Unlock()
	loans.all = slices.DeleteFunc(loans.all, func(other loan) bool { return other == l })
}

// endLoans comes once the device is idle. Unpinning would wait for that in any case.
func (b *Backend) endLoans() error {
	var failure device.FirstError
	for _, l := range b.loans {
		failure.Note(b.device.Unpin(l.start))
		l.strikeOut()
	}
	clear(b.loans)
	b.loans = b.loans[:0]
	return failure.Err()
}

// borrowOperands borrows what it can of a term. If C is only written, it waits until the
// first download, when the device has work to get on with.
func (b *Backend) borrowOperands(g *dense.Gemm) {
	pageable := &b.tile.pageable
	pageable.a = pageable.a && !b.borrow(g.A)
	pageable.b = pageable.b && !b.borrow(g.B)
	switch {
	case !pageable.c:
	case b.readsC(g):
		pageable.c = !b.borrow(g.C)
	case b.isWorthBorrowing(g.C):
		pageable.c = false
		b.tile.toBorrow = g.C
	}
}

// readsC reports whether a term that closes C uploads it first.
func (b *Backend) readsC(g *dense.Gemm) bool {
	isOnDeviceAlready := b.tile.inputs > 0 && b.tile.arrangement.keepsC()
	return g.Beta != 0 && !isOnDeviceAlready
}

// borrowC comes before each download.
func (b *Backend) borrowC() {
	if !b.tile.toBorrow.Empty() {
		b.tile.pageable.c = !b.borrow(b.tile.toBorrow)
		b.tile.toBorrow = dense.View{}
	}
}
