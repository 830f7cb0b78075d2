//go:build cgo

package main

import (
	"runtime"

	"github.com/gocosma/gocosma/internal/host"
)

// Left alone, the garbage collector would start a thread for every CPU that the
// process may use, on every rank of a node and at any time. Each thread maps a
// stack and a heap for malloc, and Go ends the process if it cannot.

// leastProcs lets a rank poll MPI during a product.
const leastProcs = 2

// mostProcs is the GOMAXPROCS that the runtime or the user chose. Reading it also
// lowers GOMAXPROCS to leastProcs, as the library is loaded.
var mostProcs = runtime.GOMAXPROCS(leastProcs)

// allowThreads raises GOMAXPROCS for a rank that computes on so many threads.
func allowThreads(threads int) {
	const waitingInC = 2 // such threads do not count towards GOMAXPROCS
	procs := max(leastProcs, min(threads+1, mostProcs))
	limited := host.AddressSpace() > 0
	if limited {
		procs = startThreads(procs+waitingInC) - waitingInC
	}
	if procs > runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(procs)
	}
}

// startThreads gives the runtime idle threads now, while there is room for them,
// and returns how many. It stops once they have taken an eighth of the address
// space that was left.
func startThreads(wanted int) (started int) {
	const roomForAnother = 256 << 20
	floor := max(host.AddressSpace()/8*7, roomForAnother)
	running := make(chan struct{})
	release := make(chan struct{})
	defer close(release)
	for started < wanted && host.AddressSpace() > floor {
		go func() {
			runtime.LockOSThread() // so that the next one needs another
			defer runtime.UnlockOSThread()
			running <- struct{}{}
			<-release
		}()
		<-running
		started++
	}
	return started
}
