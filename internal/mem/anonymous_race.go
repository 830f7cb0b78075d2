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
	const page, most = 4096, 8 << 30
	if size > most {
		return Region{}, unix.ENOMEM
	}
	data := make([]byte, (size+page-1)/page*page)[:size]
	pinner := new(runtime.Pinner)
	pinner.Pin(&data[0])
	pinned.Store(pinner, nil)
	return Region{data, func([]byte) error {
		pinner.Unpin()
		pinned.Delete(pinner)
		return nil
	}}, nil
}
