package blas

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/gocosma/gocosma/internal/host"
	"github.com/gocosma/gocosma/internal/mem"
)

// threadControl sets a library's thread count for the length of each call. So
// the count holds on whichever OS thread runs the call, and a host program
// that shares the library finds its own count afterwards.
type threadControl struct {
	get       func() int      // nil if the library does not say
	swap      func(n int) int // sets the count and returns the old one; nil if it is not ours to set
	most      int             // the count that the library was built for, or 0
	perThread bool            // each OS thread has its own count
	onePool   bool            // threaded calls take turns on one pool
	buffer    int64           // address space that each thread must be able to map

	mu       sync.Mutex
	left     sync.Cond // signalled when a call ends
	busy     int       // the threads of all calls in progress
	reserved int       // the threads whose buffers are known to fit
	hosts    int       // the process-wide count before those calls
}

// openBLASBuffer covers a thread's buffer, stack and malloc arena. OpenBLAS
// retries for ever when it cannot map the first.
const openBLASBuffer = 200 << 20

func anySet(variables ...string) bool {
	return slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) != "" })
}

// use takes a library's getter and setter, the latter only if the user has set
// none of its variables.
func (t *threadControl) use(get func() int, set func(int), variables ...string) {
	if t.get = get; !anySet(variables...) {
		t.swap = func(n int) int {
			old := get()
			set(n)
			return old
		}
	}
}

func (t *threadControl) useOpenMP(sym symbols) {
	if sym.has("omp_set_num_threads") {
		t.use(sym("omp_get_max_threads").get, sym("omp_set_num_threads").set, "OMP_NUM_THREADS")
		t.perThread = true
	}
}

// effective returns the threads that run when n are asked for, or 0 if unknown.
func (t *threadControl) effective(n int) int {
	switch {
	case t.swap != nil && t.most > 0:
		return min(n, t.most)
	case t.swap != nil:
		return n
	case t.get != nil:
		return max(1, t.get())
	}
	return 0
}

// enter readies the current OS thread for a call on n threads, and returns
// what leave needs.
func (t *threadControl) enter(n int) (old int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for err = t.reserve(t.busy + n); err != nil && t.busy > 0; err = t.reserve(t.busy + n) {
		t.left.Wait() // for another call's buffers
	}
	if err != nil {
		return 0, err
	}
	first := t.busy == 0
	if t.busy += n; t.swap == nil {
		return 0, nil
	}
	if t.onePool && n > 1 { // the calls that wait for their turn lend their CPUs
		n = max(n, min(t.busy, runtime.NumCPU()))
	}
	if old = t.swap(n); first {
		t.hosts = old
	}
	return old, nil
}

func (t *threadControl) leave(n, old int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.left.Broadcast()
	switch t.busy -= n; {
	case t.swap == nil:
	case t.perThread:
		t.swap(old)
	case t.busy == 0:
		t.swap(t.hosts)
	}
}

// reserve refuses more threads than ulimit -v has room for.
func (t *threadControl) reserve(threads int) error {
	if t.buffer == 0 || threads <= t.reserved {
		return nil
	}
	if need, left := int64(threads-t.reserved)*t.buffer, host.AddressSpace(); left > 0 && left < need {
		return fmt.Errorf("OpenBLAS needs %s of address space for its threads, but ulimit -v leaves %s: raise it, or set OMP_NUM_THREADS=1",
			mem.Format(need), mem.Format(left))
	}
	t.reserved = threads
	return nil
}
