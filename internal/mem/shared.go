package mem

import (
	"fmt"
	"sync"
)

// Handle lets another rank of the node find a shared region.
type Handle struct {
	PID, FD int
	Inode   uint64
	Size    int
}

// lent holds the regions that goroutine ranks share, by their handles' Inode.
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
	h := Handle{Inode: lent.last, Size: size}
	lent.regions[h.Inode] = &loan{region: r}
	lent.Unlock()
	r, err = Borrow(h)
	return r, h, err
}

// Borrow returns the region that Lend made.
func Borrow(h Handle) (Region, error) {
	lent.Lock()
	defer lent.Unlock()
	l := lent.regions[h.Inode]
	if l == nil {
		return Region{}, fmt.Errorf("shared region %d was already released", h.Inode)
	}
	l.users++
	return Region{l.region.data, func([]byte) error {
		lent.Lock()
		defer lent.Unlock()
		if l.users--; l.users > 0 {
			return nil
		}
		delete(lent.regions, h.Inode)
		return l.region.Free()
	}}, nil
}
