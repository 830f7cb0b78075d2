package libmpi

import (
	"fmt"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"github.com/gocosma/gocosma/internal/wire"
)

// Max returns the largest of the numbers that c's ranks pass, which are below
// 2^53. It is collective. Other goroutines can use MPI while it waits.
func (c Comm) Max(own int) (int, error) {
	if c.Size == 1 {
		return own, nil
	}
	values := &struct{ own, most float64 }{own: float64(own)}
	pinner := new(runtime.Pinner)
	pinner.Pin(values)
	request, err := withComm(c, func(comm handle) (handle, error) {
		from := uintptr(unsafe.Pointer(&values.own))
		to := uintptr(unsafe.Pointer(&values.most))
		return query[handle]("MPI_Iallreduce", from, to, 1, c.lib.abi.double, c.lib.abi.max, comm)
	})
	if err == nil {
		err = c.await(request, "all ranks of the communicator to make the call", sync.OnceValue(c.usualWatch))
	}
	if err != nil {
		abandoned.Store(pinner, true)
		return 0, err
	}
	pinner.Unpin()
	return int(values.most), nil
}

// Barrier returns once all ranks of c have called it.
func (c Comm) Barrier() error {
	_, err := c.Max(0)
	return err
}

// abandoned keeps the buffers that MPI may still write to.
var abandoned sync.Map

// patience is the wait after which a collective says that it is waiting.
var patience = 30 * time.Second

// usualWatch is the one that the COSMA_* variables ask for.
func (c Comm) usualWatch() wire.Watch {
	settings := environment()
	return wire.Watch{Timeout: settings.Timeout, Log: settings.Logger(c.Rank)}
}

// await completes a collective request. It asks for the watch only if the wait is long.
func (c Comm) await(request handle, whom string, watch func() wire.Watch) error {
	const spinFor = 2 * time.Millisecond // which is enough if no rank is late
	start := time.Now()
	warnAt := patience
	for {
		mu.Lock()
		done, code := c.lib.test(request)
		err := failure("MPI_Test", code)
		mu.Unlock()
		if done || err != nil {
			return err
		}
		waited := time.Since(start)
		switch {
		case waited < spinFor:
		case watch().Timeout > 0 && waited > watch().Timeout:
			return fmt.Errorf("rank %d: timed out after %v waiting for %s (COSMA_TIMEOUT)", c.Rank, watch().Timeout, whom)
		case waited > warnAt:
			watch().Log.Warn("still waiting for "+whom, "waited", waited.Round(time.Second))
			warnAt *= 2
		}
		nap := min((waited-spinFor)/128, 250*time.Microsecond) // negative at first, which only yields
		idle(nap)
	}
}
