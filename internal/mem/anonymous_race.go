//go:build race

package mem

import (
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// pinned keeps regions alive until they are freed, as mapped memory is.
var pinned sync.Map

// anonymous allocates from the Go heap, the only memory that the race detector
// watches. It refuses what would crash the Go runtime.
func anonymous(size int) (Region, error) {
	const page = 4096
	const most = 8 << 30
	if size > most {
		return Region{}, unix.ENOMEM
	}
	pages := (size + page - 1) / page
	data := make([]byte, size, pages*page)
	pinner := new(runtime.Pinner)
	pinner.Pin(&data[0])
	pinned.Store(pinner, nil)
	free := func([]byte) error {
		pinner.Unpin()
		pinned.Delete(pinner)
		return nil
	}
	return Region{data: data, free: free}, nil
}
