package mem

import (
	"fmt"
	"sync"

	"github.com/gocosma/gocosma/internal/procfd"
)

// Handle lets another rank of the node find a shared region.
type Handle struct {
	Size int
	File procfd.Ref // from Share, for Attach
	Loan uint64     // from Lend, for Borrow
}

// lent holds the regions that goroutine ranks share, by their handles' Loan.
var lent = struct {
	sync.Mutex
	last    uint64
	regions map[uint64]*loan
}{regions: map[uint64]*loan{}}

type loan struct {
	region Region
	users  int
}

// Lend allocates a region that other goroutines of this process can Borrow
// while it is in use. It is released when all of them have freed it.
func Lend(size int) (Region, Handle, error) {
	r, err := Private(size)
	if err != nil {
		return Region{}, Handle{}, err
	}
	lent.Lock()
	lent.last++
	h := Handle{Loan: lent.last, Size: size}
	lent.regions[h.Loan] = &loan{region: r}
	lent.Unlock()
	r, err = Borrow(h)
	return r, h, err
}

// Borrow returns the region that Lend made.
func Borrow(h Handle) (Region, error) {
	lent.Lock()
	defer lent.Unlock()
	l := lent.regions[h.Loan]
	if l == nil {
		return Region{}, fmt.Errorf("shared region %d was already released", h.Loan)
	}
	l.users++
	giveBack := func([]byte) error {
		lent.Lock()
		defer lent.Unlock()
		l.users--
		if l.users > 0 {
			return nil
		}
		delete(lent.regions, h.Loan)
		return l.region.Free()
	}
	return Region{data: l.region.data, free: giveBack}, nil
}
